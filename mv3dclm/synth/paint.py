"""Paint over any skin, placed by the head's features: brows, lashes, make-up, wrinkles and beards."""

import cv2
import numpy as np
from numpy.random import Generator

from mv3dclm.geometry.arrays import Floats, Pixels, kernel
from mv3dclm.synth.chance import any_colour
from mv3dclm.synth.job import RenderJob
from mv3dclm.synth.noise import noise
from mv3dclm.synth.scene import Colour

_SIDE_PX = 384
_SPAN_MM = 280.0
_PX_PER_MM = _SIDE_PX / _SPAN_MM
_AXIS_Z_MM = 65.0
_RADIUS_MM = 75.0
_SUBPIXEL_BITS = 3
_SHADOW = (0.12, 0.06, 0.05)


def paint_coordinates(points_mm: Floats) -> Floats:
    """Unroll (n, 3) points of the neutral head from a cylinder to (n, 2) coordinates from 0 to 1."""
    arc_mm = _RADIUS_MM * np.arctan2(points_mm[:, 0], _AXIS_Z_MM - points_mm[:, 2])
    return np.clip(np.column_stack([arc_mm, points_mm[:, 1]]) / _SPAN_MM + 0.5, 0.002, 0.998).astype(np.float32)


def paint_face(rng: Generator, features_mm: Floats, skin_colour: Floats, hair_colour: Floats, job: RenderJob) -> Pixels:
    """Premultiplied RGBA, at `paint_coordinates`."""
    sheet, at = _Sheet(rng), paint_coordinates(features_mm).astype(float) * _SPAN_MM
    made_up = rng.random() < job.face.makeup
    _complexion(rng, sheet, at)
    if rng.random() < job.face.wrinkles:
        _wrinkles(rng, sheet, at)
    if not made_up and rng.random() < job.face.beard / max(1 - job.face.makeup, 1e-9):
        _beard(rng, sheet, at, hair_colour)
    _lips(rng, sheet, at, made_up)
    _eyes(rng, sheet, at, made_up)
    if rng.random() < 0.25:  # Plucked or fair brows: the skin's own are painted out first.
        sheet.stroke([_curve(at[17:22]), _curve(at[22:27])], 9, skin_colour, rng.uniform(0.5, 0.95), 2.0)
    if rng.random() < 0.6:
        _brows(rng, sheet, at, hair_colour * rng.uniform(0.3, 0.9))
    return sheet.rgba


@kernel
def _blend(rgba: Pixels, cover: Floats, red: float, green: float, blue: float) -> None:
    for y in range(cover.shape[0]):
        for x in range(cover.shape[1]):
            if cover[y, x] > 0.004:
                share = min(cover[y, x], 1.0)
                for channel, value in enumerate((red, green, blue, 1.0)):
                    rgba[y, x, channel] = rgba[y, x, channel] * (1 - share) + 255 * share * value + 0.5


class _Sheet:
    """Shapes are given in millimetres on the unrolled face."""

    def __init__(self, rng: Generator) -> None:
        self.rgba = np.zeros((_SIDE_PX, _SIDE_PX, 4), np.uint8)
        self._rng = rng

    def fill(self, shapes: list[Floats], colour: Colour, opacity: float, blur_mm: float, grain: float = 0) -> None:
        self.stroke(shapes, None, colour, opacity, blur_mm, grain)

    def stroke(
        self,
        shapes: list[Floats],
        width_mm: float | None,
        colour: Colour,
        opacity: float,
        blur_mm: float,
        grain: float = 0,
    ) -> None:
        every_mm, margin_mm = np.concatenate(shapes), 2.5 * blur_mm + (width_mm or 0) + 1
        low = np.clip((every_mm.min(axis=0) - margin_mm) * _PX_PER_MM, 1, _SIDE_PX - 3).astype(int)
        high = np.clip((every_mm.max(axis=0) + margin_mm) * _PX_PER_MM, low + 1, _SIDE_PX - 1).astype(int)
        mask = np.zeros((high - low)[::-1], np.uint8)
        fixed = ((every_mm * _PX_PER_MM - 0.5 - low) * 2**_SUBPIXEL_BITS).astype(np.int32)
        paths = np.split(fixed, np.cumsum([len(shape) for shape in shapes[:-1]], dtype=int))
        if width_mm is None:
            cv2.fillPoly(mask, paths, 255, cv2.LINE_8, _SUBPIXEL_BITS)
        else:
            cv2.polylines(mask, paths, False, 255, max(1, round(width_mm * _PX_PER_MM)), cv2.LINE_8, _SUBPIXEL_BITS)
        cover = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), blur_mm * _PX_PER_MM) * np.float32(opacity / 255)
        area = self.rgba[low[1] : high[1], low[0] : high[0]]
        if grain:
            cover *= 1 + np.float32(grain) * noise(self._rng, cover.shape, 0.6, 1.3)
        _blend(area, cover, *(min(float(value), 1.0) for value in colour))


def _curve(points_mm: Floats) -> Floats:
    """Twice as many points, on a smooth curve through the given ones."""
    padded = np.vstack([2 * points_mm[0] - points_mm[1], points_mm, 2 * points_mm[-1] - points_mm[-2]])
    curve = np.empty((2 * len(points_mm) - 1, 2))
    curve[::2], curve[1::2] = points_mm, (9 * (padded[1:-2] + padded[2:-1]) - padded[:-3] - padded[3:]) / 16
    return curve


def _both_sides(at: Floats, shapes: list[Floats]) -> list[Floats]:
    return shapes + [shape * (-1, 1) + (2 * at[27, 0], 0) for shape in shapes]


def _complexion(rng: Generator, sheet: _Sheet, at: Floats) -> None:
    if rng.random() < 0.3:
        spots = at[30] + rng.normal(0, 35, (rng.integers(2, 40), 1, 2)) + rng.normal(0, 0.5, (1, 2, 2))
        sheet.stroke(list(spots), rng.uniform(0.7, 2), (0.3, 0.16, 0.1), rng.uniform(0.2, 0.7), 0.5)
    if rng.random() < 0.6:  # The fold from the nose to the mouth's corner.
        fold = _curve(np.array([at[31] + (-6, -7), (at[31] + at[48]) / 2 + (-9, -3), at[48] + (-7, rng.uniform(0, 9))]))
        sheet.stroke(_both_sides(at, [fold]), rng.uniform(1, 2.5), _SHADOW, rng.uniform(0.1, 0.5), rng.uniform(0.7, 2))
    if rng.random() < 0.6:
        nostril = np.array([at[31] + (2.5, -2), at[32] + (0.5, -2.3)])
        sheet.stroke(_both_sides(at, [nostril]), 2.2, _SHADOW, rng.uniform(0.3, 0.9), 0.9)


def _wrinkles(rng: Generator, sheet: _Sheet, at: Floats) -> None:
    depth = rng.uniform(0.15, 0.6)
    bags = [
        _curve(at[[36, 41, 40, 39]] + (0, 3) + np.outer((1, 1.3, 1.1, 0), (0, drop))) for drop in rng.uniform(1, 8, 2)
    ]
    feet = [at[36] + np.array([(-4, 0.3 * rise), (-rng.uniform(10, 18), rise)]) for rise in rng.uniform(-6, 9, 3)]
    sheet.stroke(_both_sides(at, bags + feet), 0.8, _SHADOW, depth, rng.uniform(0.5, 1.2), 0.3)
    brow = at[[18, 20, 23, 25]]
    lines = [_curve(brow + rng.normal((0, -rise), 1.2, (4, 2))) for rise in rng.uniform(10, 36, rng.integers(1, 5))]
    lines += _both_sides(at, [at[21] + np.array([(6, 5), (rng.uniform(3, 7), -rng.uniform(2, 12))])])
    sheet.stroke(lines, 0.8, _SHADOW, depth * rng.random(), 0.7, 0.3)


def _beard(rng: Generator, sheet: _Sheet, at: Floats, hair_colour: Floats) -> None:
    style, drop = rng.random(), (0, rng.uniform(12, 30))
    colour = hair_colour * rng.uniform(0.5, 1.1) if rng.random() < 0.85 else np.full(3, rng.uniform(0.5, 0.8))
    opacity = rng.uniform(0.15, 0.5) if rng.random() < 0.4 else rng.uniform(0.6, 1.6)
    droop = rng.uniform(0, 9)
    upper_lip = at[[54, 53, 52, 51, 50, 49, 48]] - (0, rng.uniform(-3, 2))
    shapes = [
        np.vstack(
            [at[48] + (-5, droop), at[31] + (-5, 3), at[33] + (0, 3), at[35] + (5, 3), at[54] + (5, droop), upper_lip]
        )
    ]
    under_lip = at[[54, 55, 57, 59, 48]] + np.array([(2, 2), (0, 6), (0, rng.uniform(2, 9)), (0, 6), (-2, 2)])
    if style < 0.65:
        cheek = np.array([at[1] + (7, 0), (at[2] + at[48]) / 2 + (0, rng.uniform(-8, 10))])
        right_cheek = _both_sides(at, [cheek])[1][::-1]
        jaw = np.vstack([at[0] - (3, 0), at[3] - (6, 0), at[4:13] + drop, at[13] + (6, 0), at[16] + (3, 0)])
        shapes.append(np.vstack([jaw, right_cheek[::-1], under_lip, cheek[::-1]]))
    elif style < 0.87:
        shapes.append(np.vstack([at[48] - (6, 0), at[6:11] + np.multiply(drop, 0.4), at[54] + (6, 0), under_lip]))
    for shape, blur_mm in zip(shapes, (1.2, 3.0), strict=False):
        sheet.fill([shape], colour, opacity, blur_mm, 0.35)
        sheet.fill([shape], colour * 1.8 + 0.1, 0.12 * opacity, blur_mm, 1.5)


def _lips(rng: Generator, sheet: _Sheet, at: Floats, made_up: bool) -> None:
    if made_up or rng.random() < 0.4:
        lips = np.vstack([_curve(at[48:55]), _curve(at[[54, 55, 56, 57, 58, 59, 48]])])
        colour = rng.uniform(0.35, 0.9) * np.array([1, rng.uniform(0.15, 0.55), rng.uniform(0.2, 0.55)])
        sheet.fill([lips], colour, rng.uniform(0.3, 0.9) if made_up else rng.uniform(0.1, 0.4), 0.5, 0.08)


def _eyes(rng: Generator, sheet: _Sheet, at: Floats, made_up: bool) -> None:
    upper, lower = [_curve(at[36:40]), _curve(at[42:46])], [_curve(at[[36, 41, 40, 39]]), _curve(at[[42, 47, 46, 45]])]
    if made_up or rng.random() < 0.3:
        shade = np.multiply(any_colour(rng), 0.4)
        lids = [lid - (0, 2.5) for lid in upper] + (lower if rng.random() < 0.4 else [])
        sheet.stroke(lids, rng.uniform(3, 7), shade, rng.uniform(0.15, 0.75 if made_up else 0.35), 2.0)
    if rng.random() < 0.5:
        sheet.stroke([lid - (0, rng.uniform(3, 4.5)) for lid in upper], 0.8, _SHADOW, rng.uniform(0.2, 0.6), 0.6)
    dark = (0.04, 0.03, 0.03)
    sheet.stroke(
        [lid - (0, 0.4) for lid in upper], rng.uniform(0.8, 2.4 if made_up else 1.4), dark, rng.uniform(0.5, 1.2), 0.45
    )
    sheet.stroke([lid + np.array((0, 0.5)) for lid in lower], 0.9, dark, rng.uniform(0, 1.0 if made_up else 0.4), 0.5)


def _brows(rng: Generator, sheet: _Sheet, at: Floats, colour: Floats) -> None:
    half_mm = rng.uniform(1.1, 4.4) * np.outer((0.15, 0.5, 0.75, 0.9, 1, 1.05, 1.1, 1.1, 0.8), (0, 1))
    lines = _curve(at[17:22]), _curve(at[26:21:-1])
    brows = [np.vstack([line - half_mm, (line + half_mm)[::-1]]) for line in lines]
    sheet.fill(brows, colour, rng.uniform(0.3, 1.0), rng.uniform(0.5, 1.3), rng.uniform(0.1, 0.4))
