"""What only a whole process shows: signals, threads, memory, the console and the installed wheel."""

import itertools
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from footage import scene

import mv3dclm
from mv3dclm.files import shipped
from mv3dclm.fit.fitter import Fitter
from mv3dclm.media.pictures import write_picture

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "mv3dclm"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and resource counters")


def printed_by(script, *arguments, **settings):
    ended = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True, **settings)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout


@pytest.fixture
def long_video(encode):
    """10,000 frames, in which a face crosses the picture and is lost every 100."""
    frames = [np.dstack([scene({1: (x, 60)}, (160, 120), 120)] * 3) for x in range(-60, 240, 3)]
    path = encode("long.h264", frames)
    path.write_bytes(path.read_bytes() * 100)
    return path


def test_o3_each_row_is_on_disk_before_the_next_frame(clip, tmp_path):
    table, rows = tmp_path / "growing.csv", []
    mv3dclm.track_file(clip, table, progress=lambda *_: rows.append(len(pd.read_csv(table))))
    assert rows == list(range(1, 13))


@pytest.mark.parametrize(("presses", "rows"), [(1, 3), (2, 2)])
def test_o3_ctrl_c_waits_for_the_frame_unless_it_is_pressed_twice(clip, tmp_path, monkeypatch, request, presses, rows):
    follow, calls = Fitter.follow, itertools.count(2)

    def interrupted_in_frame_3(*arguments, **options):
        for _ in range(presses * (next(calls) == 3)):
            signal.raise_signal(signal.SIGINT)
        return follow(*arguments, **options)

    monkeypatch.setattr(Fitter, "follow", interrupted_in_frame_3)
    request.addfinalizer(
        partial(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))
    )
    with pytest.raises(KeyboardInterrupt):
        mv3dclm.track_file(clip, tmp_path / "stopped.csv")
    assert len(pd.read_csv(tmp_path / "stopped.csv")) == rows
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


@posix_only
@pytest.mark.parametrize("ending", ["SIGINT", "SIGKILL"])
def test_o3_a_stopped_run_leaves_whole_rows_and_says_that_it_is_unfinished(long_video, tmp_path, ending):
    table = tmp_path / "stopped.csv"
    with subprocess.Popen(
        [*COMMAND, "track", long_video, "-o", table],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A background shell job ignores it.
    ) as process:
        while process.poll() is None and (not table.exists() or table.read_bytes().count(b"\n") <= 50):
            time.sleep(0.01)
        process.send_signal(signal.Signals[ending])
        assert b"Traceback" not in process.communicate()[1] and process.returncode
    frames = pd.read_csv(table).frame.tolist()
    assert frames == list(range(1, len(frames) + 1)) and len(frames) >= 50
    assert table.read_bytes().endswith(b"\n") and (tmp_path / "stopped.csv.unfinished").exists()


COUNT_MEMORY_AND_CALLS = """
import json, resource, sys
import mv3dclm, mv3dclm.workers

calls, marks = 0, {}

def count(*_):
    global calls
    calls += 1

def mark(_, frames, __):
    if frames % 1000 == 0:
        marks[frames] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, calls
        sys.setprofile(count if frames in (1000, 9000) else None)

mv3dclm.workers.use_one_thread()
mv3dclm.track_file(sys.argv[1], sys.argv[2], faces="all", progress=mark)
print(json.dumps(marks))
"""


@posix_only
def test_t11_memory_and_work_do_not_grow_over_10000_frames(long_video, tmp_path):
    """Work is counted in calls, which unlike time do not depend on the machine's load."""
    marks = json.loads(printed_by(COUNT_MEMORY_AND_CALLS, long_video, tmp_path / "long.csv"))
    (early_memory, _), (_, early_calls), (late_memory, all_calls) = marks["1000"], marks["2000"], marks["10000"]
    assert late_memory <= 1.1 * early_memory
    assert all_calls - early_calls <= 1.2 * early_calls
    assert 0.3 < pd.read_csv(tmp_path / "long.csv", usecols=["success"]).success[-1000:].mean() < 0.8


REPORT_THREAD_SHARE = """
import atexit, os, time
atexit.register(lambda: print(time.process_time() / time.thread_time(), flush=True))
"""


@pytest.mark.parametrize("workers", [1, 2])
def test_i4_each_process_works_on_one_thread(encode, pictures, tmp_path, workers):
    """All threads' CPU time over the main thread's bounds CPU time over wall time, and load does not change it."""
    large = [picture.repeat(3, axis=0).repeat(3, axis=1) for picture in pictures]
    videos = [encode(name, large) for name in ("a.mp4", "b.mp4")]
    (tmp_path / "sitecustomize.py").write_text(REPORT_THREAD_SHARE)
    unlimited = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    command = [*COMMAND, "track", *videos, "-o", tmp_path / "out", "--overlay", "fit.mp4", "--workers", str(workers)]
    printed = subprocess.check_output(command, env=unlimited | {"PYTHONPATH": str(tmp_path)}, text=True)
    shares = [float(line) for line in printed.split()]
    assert len(shares) >= 2 * workers - 1 and max(shares) <= 1.2


def test_v6_any_path_works_on_an_ascii_console(clip, tmp_path):
    folder = tmp_path / "顔 の données"
    folder.mkdir()
    video, model = shutil.copy(clip, folder / "面接 é.mp4"), shutil.copy(shipped("face.mv3dclm"), folder / "模型")
    outputs = ["-o", folder / "表.csv", "--overlay", folder / "絵.mp4", "--plot", folder / "図.png"]
    console = os.environ | {"PYTHONIOENCODING": "ascii", "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    subprocess.run([*COMMAND, "track", video, "--model", model, *outputs], env=console, check=True)
    mv3dclm.track_file(clip, tmp_path / "plain.csv")
    assert (folder / "表.csv").read_bytes() == (tmp_path / "plain.csv").read_bytes()
    assert (folder / "絵.mp4").exists() and (folder / "図.png").exists()


DEMO_ON_A_BARE_SERVER = """
import sys
sys.modules.update(dict.fromkeys(["OpenGL", "pyrender", "tkinter", "torch", "trimesh"]))  # So they cannot be imported.

def stay_offline(event, _):
    assert event not in {"socket.connect", "socket.getaddrinfo"}

sys.addaudithook(stay_offline)
from mv3dclm.cli import main
main()
"""


def test_i1_i2_the_demo_needs_no_display_opengl_or_network(tmp_path):
    headless = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
    printed_by(DEMO_ON_A_BARE_SERVER, "demo", cwd=tmp_path, env=headless)
    table = pd.read_csv(tmp_path / "mv3dclm-demo" / "demo.csv")
    assert table.success.all() and table.yaw_deg.min() < -65 and table.yaw_deg.max() > 65
    assert {path.suffix for path in (tmp_path / "mv3dclm-demo").iterdir()} == {".csv", ".mp4", ".png"}


def test_i3_the_wheel_needs_no_compiler_and_runs_the_documented_examples(clip, pictures, tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    (wheel,) = tmp_path.glob("*-py3-none-any.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site := tmp_path / "site")
    (tmp_path / "recordings").mkdir()
    for name in ("talk.mp4", "recordings/talk.mp4"):
        shutil.copy(clip, tmp_path / name)
    write_picture(tmp_path / "photo.jpg", pictures[0])

    def examples(page):
        return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)

    script = "\n".join([*examples("README.md")[:1], *examples("docs/tracking.md"), "print(mv3dclm.__file__)"])
    assert str(site) in printed_by(script, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(site)})
