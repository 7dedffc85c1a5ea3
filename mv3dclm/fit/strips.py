"""The Gaussian pyramid of a head, and strips of patches out of it, for tracking and for training."""

import math
from collections.abc import Callable

import cv2
import numpy as np

from mv3dclm.fit.sight import contrast
from mv3dclm.geometry.arrays import Floats, Pixels, kernel
from mv3dclm.model.values import PATCH_PX, PYRAMID_MM_PER_PX

_MARGIN_PX = PATCH_PX // 2 + 3  # On the coarsest level.
_FURTHEST_MM = 150.0
_NEIGHBOURHOOD_PX = (9, 9)
_FLAT = 0.12  # Of the face's contrast. Without a floor, normalising would blow the noise on a cheek up into edges.

type Cut = Callable[[float, tuple[int, int], tuple[int, int]], Pixels]
"""`Picture.cut` for one sight."""


class Pyramid:
    """Each level is normalised by the mean and the contrast around each pixel, which removes most of the lighting."""

    def __init__(self, cut: Cut, places_mm: Floats) -> None:
        coarsest, finest = PYRAMID_MM_PER_PX[0], PYRAMID_MM_PER_PX[-1]
        cells = np.nan_to_num(places_mm).clip(-_FURTHEST_MM, _FURTHEST_MM) / coarsest
        low, high = np.floor(cells.min(axis=0)) - _MARGIN_PX, np.ceil(cells.max(axis=0)) + _MARGIN_PX
        left, top, width, height = (round(each * coarsest / finest) for each in (*low, *(high - low)))
        self._corner_mm = low * coarsest
        greys = [cut(finest, (left, top), (width, height))]
        for _ in PYRAMID_MM_PER_PX[1:]:
            greys.insert(0, np.asarray(cv2.pyrDown(greys[0])))
        face = greys[0][_MARGIN_PX:-_MARGIN_PX, _MARGIN_PX:-_MARGIN_PX]
        self._greys, self._floor = greys, _FLAT * contrast(np.ascontiguousarray(face if face.size else greys[0]), 0)[1]
        self._levels: dict[int, Floats] = {}

    def level(self, scale: int) -> Floats:
        """(1, h, w) float32, as `sample` takes it."""
        if scale not in self._levels:
            detail: np.ndarray = cv2.GaussianBlur(self._greys[scale].astype(np.float32), (3, 3), 0)
            detail -= cv2.blur(detail, _NEIGHBOURHOOD_PX)
            detail /= cv2.blur(np.abs(detail), _NEIGHBOURHOOD_PX) + np.float32(self._floor)
            self._levels[scale] = detail[None]
        return self._levels[scale]

    def corners_px(self, scale: int, places_mm: Floats) -> Floats:
        """Where the patches around these places begin."""
        return (places_mm - self._corner_mm) / PYRAMID_MM_PER_PX[scale] - (PATCH_PX - 1) / 2


@kernel
def sample(pictures: Floats, corners_px: Floats, side_px: int) -> Floats:
    """(m, side, side) bilinear patches, from one picture each or all from one. A patch stops at its picture's edge."""
    patches = np.empty((len(corners_px), side_px, side_px), np.float32)
    last_x, last_y = pictures.shape[2] - side_px - 1.001, pictures.shape[1] - side_px - 1.001
    for patch in range(len(patches)):
        x, y = corners_px[patch, 0], corners_px[patch, 1]
        x, y = min(x, last_x) if x > 0 else 0.0, min(y, last_y) if y > 0 else 0.0  # Safe for NaN too.
        left, top = math.floor(x), math.floor(y)
        right_share, lower_share = np.float32(x - left), np.float32(y - top)
        picture = pictures[patch % len(pictures)]
        for row in range(side_px):
            above, below, out = picture[top + row, left:], picture[top + row + 1, left:], patches[patch, row]
            for column in range(side_px):
                upper = above[column] + right_share * (above[column + 1] - above[column])
                lower = below[column] + right_share * (below[column + 1] - below[column])
                out[column] = upper + lower_share * (lower - upper)
    return patches


@kernel
def slopes(patches: Floats) -> Floats:
    """(m, 2, side, side): the derivatives across and down, one-sided at a patch's edge."""
    count, side, half = len(patches), patches.shape[1], np.float32(0.5)
    result = np.empty((count, 2, side, side), np.float32)
    for patch in range(count):
        for y in range(side):
            up, down = max(y - 1, 0), min(y + 1, side - 1)
            row, across, per_row = patches[patch, y], result[patch, 0, y], np.float32(1 / (down - up))
            for x in range(side):
                result[patch, 1, y, x] = (patches[patch, down, x] - patches[patch, up, x]) * per_row
            for x in range(side - 2):
                across[x + 1] = (row[x + 2] - row[x]) * half
            across[0], across[side - 1] = row[1] - row[0], row[side - 1] - row[side - 2]
    return result
