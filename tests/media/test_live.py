import os
import subprocess
import sys
import threading
import time

import cv2
import numpy as np
import pytest

from mv3dclm.errors import InputError
from mv3dclm.media.sources import open_source


class FakeCapture:
    """Gives 20 blue frames and is then unplugged. Only index 0 exists."""

    def __init__(self, index):
        self.index, self.frames_left = index, 20

    def isOpened(self):
        return self.index == 0

    def get(self, _):
        return 0.0

    def read(self):
        time.sleep(0.005)
        self.frames_left -= 1
        return (True, np.full((4, 6, 3), (255, 0, 0), np.uint8)) if self.frames_left >= 0 else (False, None)

    def release(self):
        pass


def test_a_paced_file_is_never_early_and_counts_what_it_drops(encode, picture):
    path = encode("a.mkv", [picture] * 30, times_ms=list(range(0, 300, 10)))
    numbers, start_s = [], time.monotonic()
    with open_source(path, colour=False, paced=True) as source:
        for frame in source:
            assert time.monotonic() - start_s >= frame.time_s - 0.02
            numbers.append(frame.number)
            time.sleep(0.05)
    assert numbers == sorted(set(numbers)) and numbers[-1] == 30
    assert source.dropped_frames == 30 - len(numbers)


def test_leaving_early_ends_the_thread_without_waiting_for_the_next_frame(encode, picture):
    path, threads = encode("a.mkv", [picture] * 2, times_ms=[0, 86_400_000]), threading.active_count()
    with open_source(path, colour=False, paced=True) as source:
        assert next(iter(source)).number == 1
    assert threading.active_count() == threads


def test_a_camera_gives_rgb_and_reports_its_loss(monkeypatch):
    monkeypatch.setattr(cv2, "VideoCapture", FakeCapture)
    with pytest.raises(InputError, match="camera 1: cannot be opened"):
        open_source(1, colour=True)
    with pytest.raises(InputError, match=r"camera 0: stopped .* frame 20"), open_source(0, colour=True) as source:
        for frame in source:
            assert frame.pixels[0, 0].tolist() == [0, 0, 255]
    assert frame.number == 20 and frame.time_s > 0.05


def run_preview(script, display):
    """In a process of its own, because Tk keeps its connection to a display until the process ends."""
    environment = {name: value for name, value in os.environ.items() if name != "DISPLAY"} | display
    command = [sys.executable, "-c", "from mv3dclm.media.preview import Preview\n" + script]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_a_preview_without_a_display_says_so():
    assert "SetupError: The preview needs" in run_preview("Preview()", {}).stderr


SHOW_AND_CLOSE = """
import time
import numpy as np
from PIL import ImageGrab

with Preview() as preview:
    assert preview.show(np.zeros((40, 50), np.uint8))
    for _ in range(100):
        assert preview.show(np.full((1080, 1920, 3), (200, 30, 90), np.uint8))
        if ImageGrab.grab().getpixel((300, 200)) == (200, 30, 90):
            break
        time.sleep(0.02)
    else:
        raise AssertionError("the frame is not on the screen")
    assert preview._window.winfo_width() < 640
    preview._window.focus_force()
    preview._window.update()
    preview._window.event_generate("<Escape>", when="tail")
    assert not preview.show(np.zeros((40, 50), np.uint8))
    assert not preview.show(np.zeros((40, 50), np.uint8))
"""


def test_a_preview_shows_frames_until_it_is_closed(screen):
    result = run_preview(SHOW_AND_CLOSE, screen)
    assert (result.returncode, result.stderr) == (0, "")
