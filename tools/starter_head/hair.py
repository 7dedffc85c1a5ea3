"""Where painted hair covers the skin: eyebrows and the scalp."""

import cv2
import numpy as np
from scipy.interpolate import CubicSpline, PchipInterpolator

from mv3dclm.geometry.arrays import Floats
from tools.starter_head.paint import blob, noise, ramp

_CANVAS_MM = 160
_PX_PER_MM = 8
# The hairline: degrees around the head from the nose, and millimetres below the eyes.
_HAIRLINE_DEG = (0, 28, 43, 52, 62, 70, 74, 80, 85, 103, 116, 130, 150, 180)
_HAIRLINE_MM = (-68, -67, -62, -42, -22, 4, 20, 18, -8, -6, 22, 54, 68, 70)


def brow_cover(points_mm: Floats, landmarks_mm: Floats, random: np.random.Generator) -> Floats:
    """Shares from 0 to 1 at (h, w, 3) points: strokes centred on the curve through each brow's landmarks."""
    canvas = np.zeros((_CANVAS_MM * _PX_PER_MM,) * 2, np.uint8)
    half_height_mm, count = random.uniform(2.2, 4.2), random.uniform(110, 190)
    curve = CubicSpline(np.linspace(0, 1, 5), landmarks_mm[22:27, :2])
    for side in (-1, 1):
        for along in random.beta(1.1, 1.3, int(count * half_height_mm)):
            across = random.triangular(-1.2, 0, 1.2)
            taper = np.interp(along, [0, 0.2, 0.6, 1], [0.9, 1, 0.9, 0.3])
            middle_mm = curve(along) + np.array([0, across * half_height_mm * taper])
            # Hairs stand up at the inner end, then lie along the brow and lean towards its middle.
            lean = np.interp(along, [0, 0.2, 0.7], [1.2, 0.45, 0]) + 0.3 * across + random.normal(0, 0.15)
            angle = np.arctan2(*curve(along, 1)[::-1]) - lean
            reach_mm = random.uniform(1.2, 2.8) * np.array([np.cos(angle), np.sin(angle)])
            ends_px = (np.array([middle_mm - reach_mm, middle_mm + reach_mm]) * [side, 1] + _CANVAS_MM / 2) * _PX_PER_MM
            root_px, tip_px = ends_px.round().astype(int).tolist()
            cv2.line(canvas, root_px, tip_px, int(random.uniform(170, 255)), 1, cv2.LINE_AA)
    strokes = canvas.astype(np.float32) / 255
    cover = 0.9 * cv2.GaussianBlur(strokes, (0, 0), 1.2) + 0.6 * cv2.GaussianBlur(strokes, (0, 0), 7)
    at_px = ((points_mm[..., :2] + _CANVAS_MM / 2) * _PX_PER_MM).astype(np.float32)
    in_front = points_mm[..., 2] < landmarks_mm[26, 2] + 20
    return cv2.remap(cover, at_px[..., 0], at_px[..., 1], cv2.INTER_LINEAR).clip(0, 0.95) * in_front


def scalp_cover(points_mm: Floats, landmarks_mm: Floats, ears: Floats, random: np.random.Generator) -> Floats:
    """Shares from 0 to 1 at (h, w, 3) points, behind a random hairline and off the (h, w) mask of the ears."""
    x, y, z = np.moveaxis(points_mm - [0, landmarks_mm[45, 1], landmarks_mm[45, 2] + 80], -1, 0)
    around_deg = np.degrees(np.arctan2(np.abs(x), -z))
    line_mm = PchipInterpolator(_HAIRLINE_DEG, _HAIRLINE_MM)(around_deg) + random.uniform(-10, 8) * ramp(
        around_deg, 60, 35
    )
    line_mm -= random.uniform(0, 14) * blob(around_deg[..., None], np.array([34]), 14)  # Receding temples.
    above_mm = line_mm - y + 1.8 * noise(points_mm, (1.0, 4, 2), random)
    return ramp(above_mm, -5, 6) * (1 - ears)
