"""Warping a skin texture so that its painted brows and lips lie on the mesh's features."""

import cv2
import numpy as np
from scipy.interpolate import RBFInterpolator

from mv3dclm.geometry.arrays import Floats, Pixels

_GRID_PX = 16
_BROW_POINTS = (17, 18, 19, 20, 21)
_PINNED_POINTS = (0, 2, 4, 6, 8, 27, 30, 31, 33, 36, 37, 38, 39, 48, 60, 61, 62, 66, 67)


def with_brows(skin: Pixels, brows: Pixels) -> Pixels:
    """RGBA `skin` with an RGBA layer over its top left."""
    painted, alpha = skin.copy(), brows[..., 3:] / 255
    under = painted[: brows.shape[0], : brows.shape[1], :3]
    under[...] = under * (1 - alpha) + brows[..., :3] * alpha
    return painted


def aligned(skin: Pixels, features_px: Floats) -> Pixels:
    """Align a skin whose (68, 2) features lie upright and mirror each other about a column."""
    twice_middle_px = round(2 * features_px[27, 0])
    face = skin[:, :twice_middle_px, :3].astype(np.float32) + 4
    logs = np.log(face) / 2 + np.log(face[:, ::-1]) / 2  # Both sides at once, and alike for every skin tone.
    unit_px = (features_px[45, 0] - features_px[36, 0]) / 76  # About a millimetre.
    logs = np.asarray(cv2.GaussianBlur(logs, (0, 0), 2.5 * unit_px, sigmaY=0.9 * unit_px))
    steps = np.arange(-round(8 * unit_px), round(8 * unit_px) + 1)

    def best_step(score: Floats, point: int, spread_mm: float) -> float:
        x, y = features_px[point].astype(int)
        return float(steps[np.argmax(score[y + steps, x] * np.exp(-0.5 * (steps / (spread_mm * unit_px)) ** 2))])

    column = np.ones((round(13 * unit_px) | 1, 1), np.uint8)
    darkness = cv2.morphologyEx(np.ascontiguousarray(logs[..., 1]), cv2.MORPH_BLACKHAT, column) + 1e-3
    brow_steps = [best_step(darkness, point, 7) for point in _BROW_POINTS]
    brow_steps[0] = (brow_steps[0] + brow_steps[1]) / 2  # The tail is faint.
    moves = dict(zip(_BROW_POINTS, brow_steps, strict=True))
    reddening = np.gradient(1.0 * logs[..., 0] - 1.4 * logs[..., 1], axis=0)
    moves |= dict.fromkeys((49, 50, 51), np.median([best_step(reddening, point, 2.5) for point in (49, 50, 51)]))
    moves |= dict.fromkeys((57, 58, 59), np.median([best_step(-reddening, point, 4) for point in (57, 58, 59)]))
    moves |= dict.fromkeys(_PINNED_POINTS, 0)

    places = np.vstack([features_px[list(moves)], features_px[[17, 19, 21]] - (0, 25 * unit_px)])
    shifts = np.array([*moves.values(), 0, 0, 0], float)
    places, first = np.unique(
        np.vstack([places, places * (-1, 1) + (twice_middle_px, 0)]).round(), axis=0, return_index=True
    )
    field = RBFInterpolator(
        places, np.tile(shifts, 2)[first], kernel="gaussian", epsilon=0.1 / unit_px, smoothing=0.01, degree=-1
    )
    height, width = skin.shape[:2]
    grid = np.mgrid[_GRID_PX / 2 : height : _GRID_PX, _GRID_PX / 2 : width : _GRID_PX][::-1]
    coarse = field(grid.reshape(2, -1).T).reshape(grid.shape[1:]).astype(np.float32)
    y, x = np.indices((height, width), np.float32)
    return np.asarray(cv2.remap(skin, x, y + cv2.resize(coarse, (width, height)), cv2.INTER_LINEAR))
