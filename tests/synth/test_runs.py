"""However a run is spread or broken, it gives the same set."""

import errno
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest

from mv3dclm import InputError, RenderedSet, SetupError, render
from mv3dclm.synth.rendering import open_heads
from mv3dclm.synth.sampler import Sampler
from mv3dclm.workers import run_tasks

DIES_WHILE_WRITING = """
import os, sys, numpy, mv3dclm, mv3dclm.workers
mv3dclm.workers.use_one_thread()
def savez(path, save=numpy.savez, **arrays):
    if "000005" in path.name:
        path.write_bytes(b"PK")
        os._exit(9)
    save(path, **arrays)
numpy.savez = savez
mv3dclm.render(*sys.argv[1:])
"""


def test_m8_four_workers_equal_one(small_job, small_set, shard_bytes, tmp_path):
    render(small_job, tmp_path, workers=4)
    assert shard_bytes(tmp_path) == shard_bytes(small_set.folder)


def test_m8_threads_and_order_change_nothing(small_set):
    def mask(index):
        return Sampler(small_set.manifest.job, open_heads(None))[index].mask

    with ThreadPoolExecutor(2) as threads:
        assert np.array_equal(list(threads.map(mask, [9, 2, 5])), [small_set[index].mask for index in (9, 2, 5)])


@pytest.mark.parametrize(("work", "task", "error"), [(int, "x", ValueError), (os._exit, 3, SetupError)])
def test_m8_a_failing_worker_ends_the_run(work, task, error):
    with pytest.raises(error):
        list(run_tasks(work, [task], workers=2))


def test_m9_a_killed_run_goes_on(small_job, small_set, shard_bytes, tmp_path):
    assert subprocess.run([sys.executable, "-c", DIES_WHILE_WRITING, small_job, tmp_path]).returncode == 9
    with pytest.raises(InputError, match="unfinished"):
        RenderedSet(tmp_path)
    seen = []
    render(small_job, tmp_path, progress=lambda stage, done, total: seen.append(done))
    assert seen == list(range(10, 25, 2))
    assert shard_bytes(tmp_path) == shard_bytes(small_set.folder)


def test_a_full_disk_loses_no_finished_shard(small_job, small_set, shard_bytes, tmp_path, monkeypatch):
    def savez(path, save=np.savez, **arrays):
        save(path, **arrays)
        if "000002" in path.name:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(np, "savez", savez)
    with pytest.raises(InputError, match=r"000002\.npz: cannot be written: No space"):
        render(small_job, tmp_path)
    assert shard_bytes(tmp_path) == dict(sorted(shard_bytes(small_set.folder).items())[:2])


def test_another_job_leaves_a_set_alone(small_job, small_set):
    with pytest.raises(InputError, match="another job"):
        render(small_job, small_set.folder, seed=4)
    assert RenderedSet(small_set.folder).manifest == small_set.manifest


def test_a_cluster_survives_a_killed_worker(small_job, small_set, shard_bytes, tmp_path):
    distributed = pytest.importorskip("distributed")
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
            process = subprocess.Popen([*command, "--dashboard-address", "127.0.0.1:0", "--scheduler-file", contact])
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        contact = tmp_path / "scheduler.json"
        start("scheduler", "--port", "0")
        workers = [start("worker", "--nthreads", "2", "--no-nanny") for _ in range(2)]
        with distributed.Client(scheduler_file=contact) as client:
            client.wait_for_workers(2, timeout=120)

        def kill_one(stage, done, total):
            if done:
                workers[0].kill()

        render(small_job, tmp_path / "set", scheduler=json.loads(contact.read_text())["address"], progress=kill_one)
        assert [worker.poll() is None for worker in workers] == [False, True]
    assert shard_bytes(tmp_path / "set") == shard_bytes(small_set.folder)


def test_missing_opengl_is_one_line(small_job, tmp_path):
    code = "import sys; sys.modules['OpenGL'] = None; from mv3dclm.cli import main; main()"
    run = subprocess.run([sys.executable, "-c", code, "render", small_job, "-o", tmp_path], capture_output=True)
    (line,) = run.stderr.splitlines()
    assert run.returncode == 1
    assert b"libegl1" in line
