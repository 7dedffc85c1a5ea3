"""A camera as the input. The test plays the camera, and hands out frames by the run's progress and not by a clock."""

import os
import queue
import subprocess
import sys
import threading

import cv2
import pandas as pd
import pytest

import mv3dclm


class ScriptedCamera:
    """Gives the frames that were put in its queue, and is unplugged at a None."""

    def __init__(self):
        self.frames, self.has_given_all = queue.Queue(), threading.Event()

    def isOpened(self):
        return True

    def get(self, _):
        return 30.0

    def read(self):
        rgb = self.frames.get()
        if rgb is None:
            self.has_given_all.set()
            return False, None
        return True, rgb[..., ::-1]

    def release(self):
        pass


@pytest.fixture
def webcam(monkeypatch, pictures):
    webcam = ScriptedCamera()
    webcam.frames.put(pictures[0])
    monkeypatch.setattr(cv2, "VideoCapture", lambda _: webcam)
    return webcam


def test_stale_frames_are_dropped_and_a_lost_camera_is_named(webcam, pictures, tmp_path):
    def fall_behind(*_):
        for picture in [*pictures[1:5], None]:
            webcam.frames.put(picture)
        webcam.has_given_all.wait()

    with pytest.raises(mv3dclm.InputError, match="camera 0: stopped giving pictures after frame 5"):
        mv3dclm.track_file(0, tmp_path / "live.csv", progress=fall_behind)
    assert pd.read_csv(tmp_path / "live.csv")[["frame", "success"]].to_numpy().tolist() == [[1, 1], [5, 1]]


def test_ctrl_c_is_a_cameras_regular_end(webcam, pictures, tmp_path):
    def next_or_stop(_, done, __):
        webcam.frames.put(pictures[done] if done < 3 else None)
        if done == 3:
            raise KeyboardInterrupt

    summary = mv3dclm.track_file(0, tmp_path / "live.csv", overlay=tmp_path / "live.mp4", progress=next_or_stop)
    assert (summary.frames, summary.frames_with_faces) == (3, 3)
    assert {path.name for path in tmp_path.iterdir()} == {"live.csv", "live.mp4"}


def test_an_absent_camera_gives_one_line(webcam, run):
    webcam.isOpened = lambda: False
    status, (line,) = run("track", "camera:3", "-o", "live.csv")
    assert status == 1 and "camera 3: cannot be opened" in line


def test_a_paced_file_is_tracked_in_a_preview(clip, screen, tmp_path):
    command = [sys.executable, "-m", "mv3dclm", "track", clip, "-o", tmp_path / "live.csv", "--paced", "--preview"]
    subprocess.run(command, env=os.environ | screen, check=True)
    table = pd.read_csv(tmp_path / "live.csv")
    assert table.frame.is_monotonic_increasing and table.frame.iloc[-1] == 12 and table.success.all()
