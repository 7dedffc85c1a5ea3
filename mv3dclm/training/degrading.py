"""What real cameras do to a picture, drawn anew each time a render is shown."""

import math
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from mv3dclm.fit.sight import Sight
from mv3dclm.geometry.arrays import Floats, Pixels, kernel
from mv3dclm.training.portraits import Portrait

_NOISE_PX = 1024


@cache
def _noises() -> Floats:
    """White noise, blotches and broad shadows, each with unit deviation."""
    white = np.random.default_rng(0).standard_normal((3, _NOISE_PX, _NOISE_PX), np.float32)
    layers = white[0], cv2.GaussianBlur(white[1], (0, 0), 1.6), cv2.GaussianBlur(white[2], (0, 0), 14)
    return np.array([layer / layer.std() for layer in layers])


@kernel
def _exposed(grey: Pixels, noises: Floats, draws: Floats, harshness: float) -> Pixels:
    """Shadows and blotches, then a tone curve and an exposure that may clip, then grain."""
    shadows = harshness * 0.3 * draws[0] if draws[1] < 0.5 else 0.0
    edge = 1.0 if draws[2] < 0.7 else 8.0
    blotches, grain = 0.06 * draws[3] ** 2, harshness * 7 * draws[4] ** 3
    gamma = math.exp(harshness * (draws[5] + draws[6] - 1) * 0.8)
    level = grey[grey.shape[0] // 2].mean() / 255 + 0.02
    gain = level ** (1 - gamma) * math.exp(harshness * (draws[7] - 0.5) * (1.0 if draws[8] < 0.85 else 2.4))
    curve = np.empty(256, np.float32)
    for value in range(256):
        curve[value] = 255 * gain * (value / 255) ** gamma if value % 8 == 0 or value == 255 else 0
    for value in range(255):
        low = value // 8 * 8
        high = min(low + 8, 255)
        curve[value] = curve[low] + (curve[high] - curve[low]) * (value - low) / (high - low)
    height, width = grey.shape
    top, left = int(draws[9] * (_NOISE_PX - height)), int(draws[10] * (_NOISE_PX - width))
    result = np.empty_like(grey)
    for y in range(height):
        white, blotch, shade = noises[0, top + y, left:], noises[1, top + y, left:], noises[2, top + y, left:]
        for x in range(width):
            light = 1 + shadows * min(max(edge * shade[x], -1.2), 1.2) + blotches * blotch[x]
            result[y, x] = min(max(curve[grey[y, x]] * light + grain * white[x] + 0.5, 0), 255)
    return result


def degraded(rng: Generator, grey: Pixels, mm_per_px: float, harshness: float = 1.0) -> Pixels:
    draws = rng.random(16)
    focus, amount, direction, compression, quality = draws[11:].tolist()
    changed: np.ndarray = grey
    if focus < 0.35:
        changed = cv2.GaussianBlur(grey, (0, 0), 0.3 + harshness * 3.5 * amount**2 / mm_per_px)
    elif focus < 0.42:
        reach_px = math.ceil(harshness * 7 * amount / mm_per_px)
        x, y = (round(reach_px * part(math.pi * direction)) for part in (math.cos, math.sin))
        streak = np.zeros((2 * reach_px + 1,) * 2, np.float32)
        cv2.line(streak, (reach_px - x, reach_px - y), (reach_px + x, reach_px + y), 1)
        changed = cv2.filter2D(grey, -1, streak / streak.sum())
    elif focus < 0.72:
        changed = cv2.addWeighted(grey, 1 + 1.5 * amount, cv2.GaussianBlur(grey, (3, 3), 0), -1.5 * amount, 0)
    changed = _exposed(changed, _noises(), draws, harshness)
    if compression < 0.1 * harshness:
        encoded = cv2.imencode(".jpg", changed, [cv2.IMWRITE_JPEG_QUALITY, round(30 + 50 * quality)])[1]
        changed = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE))
    return changed


def degraded_cut(
    rng: Generator,
    portrait: Portrait,
    sight: Sight,
    mm_per_px: float,
    corner_px: tuple[int, int],
    size_px: tuple[int, int],
) -> Pixels:
    """The canvas that tracking would cut, had the face been filmed at some other size by some real camera."""
    return degraded(rng, portrait.picture.cut(sight, mm_per_px, corner_px, size_px, 1.1 + rng.random()), mm_per_px)
