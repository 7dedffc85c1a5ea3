"""What changed since the last frame, from a sparse grid of pixels: cuts, motion, and faces that were there before."""

import math

import cv2
import numpy as np

from mv3dclm.fit.finding import Disc
from mv3dclm.geometry.arrays import Ints, Pixels

_SAMPLES = 3000
_MOVED_LEVELS = 14
_CUT_LEVELS, _CUT_LIKENESS, _SAME_LIKENESS = 12.0, 0.5, 0.6
_FEWEST_SAMPLES = 9


def _likeness(first: Pixels, second: Pixels) -> float:
    """Their correlation, which a change of exposure leaves alone. 0 if either is blank."""
    a, b = first - first.mean(), second - second.mean()
    return float(np.vdot(a, b) / (math.sqrt(np.vdot(a, a) * np.vdot(b, b)) + 1e-9))


class Changes:
    def __init__(self, first: Pixels) -> None:
        self._step_px = max(1, round(math.sqrt(first.shape[0] * first.shape[1] / _SAMPLES)))
        self._before = self._now = self._sampled(first)

    def _sampled(self, pixels: Pixels) -> Pixels:
        grid = pixels[:: self._step_px, :: self._step_px]
        return (grid if grid.ndim == 2 else grid[..., 1]).copy()

    def see(self, pixels: Pixels) -> None:
        self._before, self._now = self._now, self._sampled(pixels)

    @property
    def is_cut(self) -> bool:
        differs = cv2.norm(self._before, self._now, cv2.NORM_L1) > _CUT_LEVELS * self._now.size
        return differs and _likeness(self._before, self._now) < _CUT_LIKENESS

    def was_there(self, disc: Disc) -> bool:
        """Whether the last frame looked much the same at this place. True for a face too small to tell."""
        columns, rows = (
            slice(*(max(0, math.ceil((centre + side * disc.width_px) / self._step_px)) for side in (-0.6, 0.6)))
            for centre in disc.centre_px
        )
        before, now = self._before[rows, columns], self._now[rows, columns]
        return now.size < _FEWEST_SAMPLES or _likeness(before, now) > _SAME_LIKENESS

    def moved_areas_px(self, boxes_px: Ints) -> Ints:
        """For (n, 4) boxes of left, top, right and bottom, about how many of each one's pixels changed."""
        sums = cv2.integral((cv2.absdiff(self._before, self._now) > _MOVED_LEVELS).view(np.uint8))
        left, top, right, bottom = -(-boxes_px.T // self._step_px)
        moved = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
        return np.asarray(moved * self._step_px**2)
