"""Backgrounds: cuts of the library's pictures, and clutter drawn by program."""

import string
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from mv3dclm.geometry.arrays import Pixels
from mv3dclm.heads.library import read_texture
from mv3dclm.synth.chance import any_colour, log_between, pick


def random_background(rng: Generator, size_px: tuple[int, int], pictures: Sequence[Path] = ()) -> Pixels:
    """(h, w, 3) RGB."""
    kind = rng.random()
    if kind < 0.15:
        return plain_background(rng, size_px)
    canvas = _cut(rng, size_px, pick(rng, pictures)) if pictures and kind < 0.6 else pattern(rng, size_px)
    if rng.random() < 0.3:
        _scatter(rng, canvas, int(rng.integers(1, 12)))
    if rng.random() < 0.5:
        cv2.GaussianBlur(canvas, (0, 0), rng.uniform(0.5, 2.5), dst=canvas)
    return canvas


def plain_background(rng: Generator, size_px: tuple[int, int]) -> Pixels:
    corners = 255 * np.clip(any_colour(rng) + rng.normal(0, rng.uniform(0, 0.1), (3, 3, 1)), 0, 1)
    return np.asarray(cv2.resize(corners.astype(np.uint8), size_px))


def pattern(rng: Generator, size_px: tuple[int, int]) -> Pixels:
    """Blotches or stripes under shapes of all sizes, which is how edges pile up in photographs."""
    cells = np.exp(rng.uniform(0.7, 4.2, 2)).astype(int)
    blotches = any_colour(rng) + rng.uniform(0.02, 0.3) * (
        rng.normal(0, 1, (*cells, 1)) + rng.normal(0, 0.3, (*cells, 3))
    )
    smoothness = cv2.INTER_LINEAR if rng.random() < 0.7 else cv2.INTER_NEAREST
    coarse = (255 * np.clip(blotches, 0, 1)).astype(np.uint8)
    canvas = np.asarray(cv2.resize(coarse, size_px, interpolation=smoothness), np.uint8)
    _scatter(rng, canvas, int(log_between(rng, (2, 70))))
    return canvas


def _scatter(rng: Generator, canvas: Pixels, count: int) -> None:
    side_px = max(canvas.shape)
    sizes = np.sort(side_px * np.exp(rng.uniform(-4.3, -0.7, (count, 1))), axis=0)[::-1] * rng.uniform(
        0.3, 1, (count, 2)
    )
    places = rng.random((count, 2)) * canvas.shape[1::-1]
    colours = 255 * np.clip(rng.random((count, 1)) + rng.normal(0, 0.12, (count, 3)), 0, 1)
    for (w, h), (x, y), colour, kind in zip(
        sizes.astype(int).tolist(), places.astype(int).tolist(), colours.tolist(), rng.random(count), strict=True
    ):
        if kind < 0.4:
            cv2.ellipse(canvas, (x, y), (w, h), 900 * kind, 0, 360, colour, -1 if kind < 0.33 else 2, cv2.LINE_AA)
        elif kind < 0.65:
            cv2.rectangle(canvas, (x - w, y - h), (x + w, y + h), colour, -1)
        elif kind < 0.9:
            end = (x + int(rng.normal(0, side_px / 2)), y + int(rng.normal(0, side_px / 2)))
            cv2.line(canvas, (x, y), end, colour, 1 + w // 8, cv2.LINE_AA)
        else:
            word = "".join(rng.choice(list(string.ascii_letters + string.digits), 6))
            cv2.putText(canvas, word, (x - w, y), cv2.FONT_HERSHEY_SIMPLEX, 0.3 + w / 30, colour, 1 + w // 14)


@lru_cache(maxsize=64)
def _read(path: Path) -> Pixels:
    return np.ascontiguousarray(read_texture(path)[..., :3])


def _cut(rng: Generator, size_px: tuple[int, int], path: Path) -> Pixels:
    picture = _read(path)
    step, turn = min(picture.shape[:2]) * rng.uniform(0.25, 1) / max(size_px), rng.normal(0, 0.15)
    linear = step * np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]) * (rng.choice([-1, 1]), 1)
    centre = np.array([rng.random(), rng.uniform(0.3, 0.7)]) * picture.shape[1::-1]
    source_from_cut = np.column_stack([linear, centre - linear @ size_px / 2])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    cut = cv2.warpAffine(picture, source_from_cut, size_px, flags=flags, borderMode=cv2.BORDER_REFLECT)
    return np.asarray(cv2.convertScaleAbs(cut, alpha=rng.uniform(0.5, 1.5)))
