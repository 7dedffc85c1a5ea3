"""Fixed noise pictures, from which random cuts are cheaper than new noise."""

from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from mv3dclm.geometry.arrays import Floats, Pixels

_SIDE_PX = 768


@cache
def _field(blur_x_px: float, blur_y_px: float) -> Floats:
    white = np.random.default_rng(0).standard_normal((_SIDE_PX, _SIDE_PX), np.float32)
    smooth = cv2.GaussianBlur(white, (0, 0), blur_x_px, sigmaY=blur_y_px)
    return np.asarray(smooth / smooth.std())


def noise(rng: Generator, shape: tuple[int, ...], blur_x_px: float, blur_y_px: float) -> Floats:
    """A (h, w) field of unit variance, at most 768 pixels a side. Callers use few different blurs."""
    top, left = rng.integers(_SIDE_PX - shape[0] + 1), rng.integers(_SIDE_PX - shape[1] + 1)
    return _field(blur_x_px, blur_y_px)[top : top + shape[0], left : left + shape[1]]


def strand_texture(rng: Generator, curly: bool) -> Pixels:
    """Grey RGBA strands that run up the picture, and thin out towards its sides and its top."""
    shape = (128, 96)
    along_px = 2.0 if curly else 25.0
    shade = 0.62 + 0.16 * noise(rng, shape, 0.8, along_px) + 0.1 * noise(rng, shape, 3.0, along_px)
    inside = np.minimum(np.linspace(0, 4, shape[0])[:, None], 2.5 * (1 - np.abs(np.linspace(-1, 1, shape[1]))))
    alpha = inside + 0.33 * noise(rng, shape, 0.8, along_px)
    return (255 * np.clip(np.dstack([shade, shade, shade, alpha]), 0, 1)).astype(np.uint8)
