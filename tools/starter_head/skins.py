"""Skin textures: colour only, because the renderer does all the lighting."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline, PchipInterpolator

from mv3dclm.geometry.arrays import Floats, Pixels
from tools.starter_head.body import SOCKET_BOX
from tools.starter_head.hair import brow_cover, scalp_cover
from tools.starter_head.paint import as_pixels, blend, blob, noise, ramp

TEXTURE_PX = 1024

type Colour = tuple[int, int, int]


@dataclass(frozen=True, slots=True)
class Look:
    skin: Colour
    lips: Colour
    hair: Colour
    scalp: float
    """From 0 (bald) through stubble to 1."""
    freckles: float = 0.0


LOOKS = (
    Look((66, 44, 36), (62, 38, 38), (14, 12, 12), 0.95),
    Look((88, 57, 43), (88, 50, 48), (16, 13, 12), 0.0),
    Look((110, 72, 52), (106, 60, 56), (20, 16, 14), 1.0),
    Look((134, 90, 64), (126, 72, 66), (22, 17, 15), 0.5),
    Look((156, 110, 78), (140, 84, 74), (20, 17, 16), 1.0),
    Look((176, 128, 96), (158, 94, 86), (34, 25, 20), 0.0, 0.25),
    Look((192, 148, 112), (170, 106, 96), (24, 20, 19), 1.0),
    Look((208, 168, 132), (184, 118, 108), (30, 25, 23), 0.4),
    Look((206, 156, 132), (174, 112, 110), (128, 122, 118), 0.85, 0.35),
    Look((222, 178, 152), (190, 118, 114), (70, 48, 34), 1.0),
    Look((230, 190, 170), (200, 128, 126), (128, 96, 62), 0.0),
    Look((240, 208, 190), (210, 138, 136), (140, 80, 44), 1.0, 0.7),
)


def paint_skins(
    points_mm: Floats, openness: Floats, ears: Floats, landmarks_mm: Floats, random: np.random.Generator
) -> Iterator[Pixels]:
    """One texture for each look, from each texel's (h, w, 3) position, (h, w) openness and (h, w) share of an ear."""
    left_mm = np.dstack([np.abs(points_mm[..., 0]), points_mm[..., 1:]])  # Both sides are painted as the left.
    eye_mm = landmarks_mm[42:48].mean(axis=0)
    cheeks = blob(left_mm, np.add(eye_mm, [12, 34, 4]), (22, 20, 30))
    nose = blob(left_mm, landmarks_mm[30] + [0, 2, 4], (17, 15, 20))
    chin = blob(left_mm, landmarks_mm[8] + [0, -12, 0], (20, 14, 20))
    sockets = blob(left_mm, np.add(eye_mm, [-3, 1, 0]), (21, 13, 25))
    muzzle = blob(left_mm, landmarks_mm[57] + [0, 8, 10], (48, 32, 50))
    nostrils = ramp(blob(left_mm, landmarks_mm[34] + [3, -8, -1], (7, 6, 9)), 0.25, 0.6) * ramp(openness, 0.65, 0.35)
    in_lips_mm, from_seam_mm = _lip_distances_mm(left_mm, landmarks_mm)
    from_lids_mm, upper_lid = _lid_distances_mm(left_mm, landmarks_mm)

    for look in LOOKS:
        darkness = 1 - look.skin[0] / 255
        blotches, mottle, pores = (noise(points_mm, grain_mm, random) for grain_mm in (16, 3.5, 0.9))
        red = random.uniform(0.4, 1.1) * cheeks + random.uniform(0.4, 0.9) * nose + 0.35 * chin + 0.7 * ears
        picture = _tinted(np.array(look.skin, np.float32), (1, 0.86, 0.87), red + 0.14 * blotches + 0.1 * mottle)
        picture = _tinted(picture, (0.76, 0.72, 0.75), sockets * (random.uniform(0.35, 0.8) + 0.4 * darkness))
        picture = _tinted(picture, (0.86, 0.88, 0.9), muzzle * random.uniform(0, 0.8))
        spots = look.freckles * ramp(noise(points_mm, 1.5, random), 0.9, 2.2) * (0.25 + cheeks + nose)
        picture = _tinted(picture, (0.8, 0.68, 0.58), spots)
        picture *= (1 + 0.012 * noise(points_mm, 28, random) + 0.008 * mottle + 0.014 * pores)[..., None]

        lips = blend(np.array(look.lips, np.float32), (176, 100, 102), 0.6 * darkness * ramp(from_seam_mm, 6, 0))
        lips *= (1 + 0.03 * noise(points_mm, (0.8, 6, 6), random) - 0.3 * ramp(from_seam_mm, 1.3, 0))[..., None]
        softness_mm = random.uniform(0.6, 1.2)
        picture = blend(picture, lips, ramp(in_lips_mm, -softness_mm, softness_mm))
        picture = _tinted(picture, (0.3, 0.2, 0.2), nostrils)
        picture = _tinted(picture, (0.95, 0.8, 0.8), ramp(from_lids_mm, 2.5, 0.5))
        picture = blend(picture, (28, 20, 18), ramp(from_lids_mm, 1.5, 0.3) * np.where(upper_lid, 0.75, 0.3))

        picture = blend(picture, np.multiply(look.hair, 0.8), brow_cover(points_mm, landmarks_mm, random))
        if look.scalp:
            hair = look.hair * (1 + 0.11 * noise(points_mm, (1.2, 4, 6), random) + 0.05 * blotches)[..., None]
            picture = blend(picture, hair, look.scalp * scalp_cover(points_mm, landmarks_mm, ears, random))
        top, left = int((0.995 - SOCKET_BOX[3]) * TEXTURE_PX), int((SOCKET_BOX[0] - 0.02) * TEXTURE_PX)
        picture[top:, left:] = np.add(look.lips, (190, 120, 116)) / 2  # Seen at the corners of the eyes.
        yield as_pixels(picture)


def _tinted(picture: Floats, factors: tuple[float, float, float], share: Floats) -> Floats:
    return blend(picture, picture * np.array(factors, np.float32), share)


def _lip_distances_mm(left_mm: Floats, landmarks_mm: Floats) -> tuple[Floats, Floats]:
    """Seen from the front: how far inside the outer lip landmarks each point is, and how far from the lips' seam."""
    x, y, z = np.moveaxis(left_mm, -1, 0)
    corner_mm = landmarks_mm[54]
    top_mm, seam_mm, bottom_mm = (
        PchipInterpolator(*landmarks_mm[points, :2].T)(np.minimum(x, corner_mm[0]))
        for points in ([51, 52, 53, 54], [62, 63, 64, 54], [57, 56, 55, 54])
    )
    inside_mm = np.minimum(y - top_mm, bottom_mm - y) - np.maximum(x - corner_mm[0], 0)
    return np.where(z < corner_mm[2] + 15, inside_mm, -99), np.abs(y - seam_mm)


def _lid_distances_mm(left_mm: Floats, landmarks_mm: Floats) -> tuple[Floats, Floats]:
    """Seen from the front: how far outside the eye's opening each point is, and whether it is on the upper lid."""
    x, y, z = np.moveaxis(left_mm, -1, 0)
    along_mm = x.clip(landmarks_mm[42, 0], landmarks_mm[45, 0])
    top_mm, bottom_mm = (
        CubicSpline(*landmarks_mm[points, :2].T)(along_mm) for points in ([42, 43, 44, 45], [42, 47, 46, 45])
    )
    outside_mm = np.hypot(x - along_mm, np.maximum(top_mm - y, y - bottom_mm).clip(0))
    return np.where(z < landmarks_mm[45, 2] + 12, outside_mm, 99), y < (top_mm + bottom_mm) / 2
