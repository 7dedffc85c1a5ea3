"""Eyeballs inside MakeHuman's helper eyes, and their textures."""

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.spatial.transform import Rotation

from mv3dclm.geometry.arrays import Floats, Ints, Pixels
from mv3dclm.heads.head import Part
from tools.starter_head.paint import as_pixels, blend, ramp
from tools.starter_head.pieces import Piece, capped_tube, triangulate

IRIS_COLOURS = (
    *((38, 24, 18), (56, 34, 22), (76, 46, 26), (104, 66, 34)),
    *((112, 96, 52), (88, 110, 80), (88, 120, 148), (120, 134, 142)),
)
_RADIUS_SHARE = 0.95  # The helper encloses the cornea too, and would show through a half-closed lid.
_DROP_DEG = 4.0  # The lids open a little below the helper's centre.
_TEXTURE_PX = 256
_TEXTURE_REACH_DEG = 80.0  # From the pupil to the texture's edge.
_IRIS_DEG = 22.0


def eyeball(helper: Ints, neutral_mm: Floats) -> Piece:
    """A sphere that follows the position and size of the helper's vertices, and stays a sphere."""
    centre_mm = neutral_mm[helper].mean(axis=0)
    spokes_mm = neutral_mm[helper] - centre_mm
    spokes = spokes_mm / np.linalg.norm(spokes_mm, axis=1, keepdims=True)
    polar, turn = np.meshgrid(np.linspace(0, np.pi, 15), np.linspace(0, 2 * np.pi, 20, endpoint=False), indexing="ij")
    unit, quads = capped_tube(np.dstack([np.sin(polar) * np.cos(turn), np.sin(polar) * np.sin(turn), -np.cos(polar)]))
    reach = np.minimum(np.degrees(np.arccos(-unit[:, 2:].clip(-1, 1))) / _TEXTURE_REACH_DEG, 0.98)
    uv = 0.5 + 0.5 * reach * unit[:, :2] * [1, -1] / np.linalg.norm(unit[:, :2], axis=1, keepdims=True).clip(1e-9)
    directions = Rotation.from_euler("x", _DROP_DEG, degrees=True).apply(unit)

    def follow(vectors_mm: Floats) -> Floats:
        middle_mm = vectors_mm[helper].mean(axis=0)
        radius_mm = np.sum((vectors_mm[helper] - middle_mm) * spokes, axis=1).mean()
        return middle_mm + _RADIUS_SHARE * radius_mm * directions

    return Piece(follow(neutral_mm), follow, {Part.EYE: triangulate(unit, quads, uv[quads])})


def paint_eye(iris_colour: tuple[int, int, int], random: np.random.Generator) -> Pixels:
    across_deg, down_deg = np.meshgrid(*2 * [np.linspace(-_TEXTURE_REACH_DEG, _TEXTURE_REACH_DEG, _TEXTURE_PX)])
    radius = np.hypot(across_deg, down_deg) / (_IRIS_DEG * random.uniform(0.96, 1.05))  # 1 at the iris's rim.
    turn = (np.arctan2(down_deg, across_deg) / (2 * np.pi)) % 1
    streaks = gaussian_filter(random.normal(size=(240, 64)), (0.8, 3), mode="wrap")
    streaks = streaks[(turn * 239).astype(int), (radius * 12).astype(int) % 64] / streaks.std()

    picture = blend(np.array([226.0, 220, 212]), (208, 160, 152), 0.7 * ramp(radius, 1.5, 3.2))
    picture = blend(picture, (190, 100, 96), 0.3 * ramp(streaks, 1, 2.5) * ramp(radius, 1.2, 2.5))
    iris = blend(np.array(iris_colour, float), np.minimum(iris_colour, (110, 78, 44)), 0.7 * ramp(radius, 0.7, 0.4))
    iris *= ((1 + 0.14 * streaks) * (1 - 0.55 * ramp(radius, 0.78, 0.98)))[..., None]
    picture = blend(picture, iris, ramp(radius, 1.06, 0.96))
    pupil = random.uniform(0.28, 0.42)
    return as_pixels(blend(picture, (8, 7, 8), ramp(radius, pupil + 0.04, pupil - 0.04)))
