"""Sources that do not wait for their reader: a camera, and a file replayed in real time."""

import itertools
import threading
import time
from abc import abstractmethod
from collections.abc import Iterator

import cv2
import numpy as np

from mv3dclm.errors import InputError
from mv3dclm.media.frames import DEFAULT_RATE_HZ, Frame, Source, Span, as_grey

_POLL_S = 0.2  # On Windows, Ctrl-C does not interrupt a wait without a timeout.


class _Live(Source):
    """A thread reads frames as they come, and iteration gives the newest. Dropped frames leave gaps in the numbers."""

    def __init__(self) -> None:
        self._closing = threading.Event()
        self._changed = threading.Condition()
        self._newest: Frame | None = None
        self._ended = False
        self._error: Exception | None = None
        self._reader = threading.Thread(target=self._read, name="mv3dclm frames", daemon=True)

    @abstractmethod
    def _arrivals(self) -> Iterator[Frame]:
        """Yield each frame at the moment when it is there."""

    def _read(self) -> None:
        try:
            for frame in self._arrivals():
                if self._closing.is_set():
                    break
                with self._changed:
                    self.dropped_frames += self._newest is not None
                    self._newest = frame
                    self._changed.notify()
        except Exception as error:  # Raised again on the thread that iterates.
            self._error = error
        finally:
            with self._changed:
                self._ended = True
                self._changed.notify()

    def __iter__(self) -> Iterator[Frame]:
        self._reader.start()
        while True:
            with self._changed:
                while self._newest is None and not self._ended:
                    self._changed.wait(_POLL_S)
                frame, self._newest = self._newest, None
            if frame is None:
                break
            yield frame
        if self._error:
            raise self._error

    def close(self) -> None:
        self._closing.set()
        if self._reader.is_alive():
            self._reader.join()


class Paced(_Live):
    """Replays another source at its own speed, as a camera would give it, and closes it at the end."""

    def __init__(self, source: Source) -> None:
        super().__init__()
        self._source = source
        self.rate_hz, self.expected_frames = source.rate_hz, source.expected_frames

    def _arrivals(self) -> Iterator[Frame]:
        origin_s = None
        for frame in self._source:
            if origin_s is None:
                origin_s = time.monotonic() - frame.time_s
            self._closing.wait(origin_s + frame.time_s - time.monotonic())
            yield frame

    def close(self) -> None:
        super().close()
        self._source.close()


class LiveCamera(_Live):
    """A camera by its index, from 0. Times are those of arrival, counted from the first frame."""

    def __init__(self, index: int, *, colour: bool, start_s: float | None = None, end_s: float | None = None) -> None:
        super().__init__()
        self._index, self._colour, self._span = index, colour, Span(start_s, end_s)
        # OpenCV would print a warning for each backend that fails.
        level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        try:
            self._capture = cv2.VideoCapture(index)
        finally:
            cv2.utils.logging.setLogLevel(level)
        if not self._capture.isOpened():
            raise InputError(
                f"camera {index}: cannot be opened; it is absent, in use, or not permitted to this program"
            )
        rate_hz = self._capture.get(cv2.CAP_PROP_FPS)
        self.rate_hz = rate_hz if rate_hz > 0 else DEFAULT_RATE_HZ
        self.expected_frames = 0 if end_s is None else round(self._span.share_s(end_s) * self.rate_hz)

    def _arrivals(self) -> Iterator[Frame]:
        origin_s = 0.0
        for number in itertools.count(1):
            arrived, bgr = self._capture.read()
            now_s = time.perf_counter()
            if not arrived:
                raise InputError(f"camera {self._index}: stopped giving pictures after frame {number - 1}")
            if number == 1:
                origin_s = now_s
            if self._closing.is_set() or self._span.has_ended(now_s - origin_s):
                return
            if self._span.has_begun(now_s - origin_s):
                rgb = np.asarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), np.uint8)
                yield Frame(number, now_s - origin_s, rgb if self._colour else as_grey(rgb))

    def close(self) -> None:
        super().close()
        self._capture.release()
