"""A frame, what every source of frames offers, and the size limit."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from mv3dclm.errors import InputError
from mv3dclm.geometry.arrays import Pixels

MAX_SIDE_PX = 16_384
MAX_PIXELS = 80_000_000
SIZE_LIMIT = f"the limit of {MAX_SIDE_PX} pixels a side and {MAX_PIXELS // 10**6} megapixels"
DEFAULT_RATE_HZ = 30.0
_TIME_SLACK_S = 1e-6


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    number: int
    """Counted from 1."""
    time_s: float
    pixels: Pixels
    """Grey (h, w) or RGB (h, w, 3), contiguous, as a viewer displays it."""
    luma: Pixels | None = None
    """The grey picture of a colour frame, where the source has one of its own."""

    @property
    def grey(self) -> Pixels:
        """The same pixels with and without `colour`, so that drawing an overlay changes no measurement."""
        return as_grey(self.pixels) if self.luma is None else self.luma


class Source(ABC):
    """Frames in order. Iterate once, inside `with`."""

    rate_hz: float
    expected_frames: int
    """An estimate of how many frames iteration gives, or 0 if there is none."""
    dropped_frames = 0
    """Those that a live source has passed over so far."""

    @abstractmethod
    def __iter__(self) -> Iterator[Frame]: ...

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Span:
    """The times from `start_s` up to, and without, `end_s`."""

    def __init__(self, start_s: float | None, end_s: float | None) -> None:
        self.start_s = 0.0 if start_s is None else start_s
        self.end_s = math.inf if end_s is None else end_s
        if not 0 <= self.start_s < self.end_s:
            raise InputError(f"the start ({self.start_s:g} s) must be at least 0 and before the end ({self.end_s:g} s)")

    def has_begun(self, time_s: float) -> bool:
        return time_s + _TIME_SLACK_S >= self.start_s

    def has_ended(self, time_s: float) -> bool:
        return time_s + _TIME_SLACK_S >= self.end_s

    def share_s(self, duration_s: float) -> float:
        """How much of a recording of this length lies in the span."""
        return max(0.0, min(self.end_s, duration_s) - self.start_s)

    def missed(self, name: object, last_s: float) -> InputError:
        return InputError(f"{name}: no frame lies in the chosen times; the last one read is at {last_s:.3f} s")


def check_size(name: object, width_px: int, height_px: int) -> None:
    if max(width_px, height_px) > MAX_SIDE_PX or width_px * height_px > MAX_PIXELS:
        raise InputError(f"{name}: {width_px}x{height_px} pixels is past {SIZE_LIMIT}")


def as_grey(pixels: Pixels) -> Pixels:
    return pixels if pixels.ndim == 2 else np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.uint8)


def letterboxed(pixels: Pixels, height_px: int, width_px: int) -> Pixels:
    """Fit a frame into a size without distorting it. One camera describes a whole recording, so its size is fixed."""
    if pixels.shape[:2] == (height_px, width_px):
        return pixels
    scale = min(height_px / pixels.shape[0], width_px / pixels.shape[1])
    rows, columns = (max(1, round(side * scale)) for side in pixels.shape[:2])
    top, left = (height_px - rows) // 2, (width_px - columns) // 2
    canvas = np.zeros((height_px, width_px, *pixels.shape[2:]), np.uint8)
    interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    canvas[top : top + rows, left : left + columns] = cv2.resize(pixels, (columns, rows), interpolation=interpolation)
    return canvas
