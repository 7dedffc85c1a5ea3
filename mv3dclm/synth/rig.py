"""A library head made ready for drawing, and the ways in which it changes shape."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Self

import numpy as np
from numpy.random import Generator

from mv3dclm.geometry.arrays import Floats, Ints
from mv3dclm.geometry.pose import rotation_about
from mv3dclm.geometry.scheme import IBUG68
from mv3dclm.heads.head import Hair, Head, Surface
from mv3dclm.heads.library import read_head
from mv3dclm.synth.expressions import Expression
from mv3dclm.synth.paint import paint_coordinates

NECK_PIVOT_MM = np.array([0, 45, 95], np.float32)
_IRIS_RADIUS_MM = 6.0
# Local warps around picture-left features, mirrored to the right: (point, reach in mm, spread of x, y, z in mm).
_WARPS = (
    (17, 11, (2.4, 2.6, 0.0)),
    (19, 10, (1.2, 2.0, 0.3)),
    (21, 9, (2.1, 1.9, 0.3)),
    (37, 22, (1.0, 0.6, 0.8)),
    (30, 14, (0.0, 1.3, 1.6)),
    (31, 10, (1.0, 0.5, 0.3)),
    (27, 12, (0.0, 0.5, 1.3)),
    (48, 13, (1.5, 0.9, 0.5)),
    (62, 26, (0.0, 1.3, 1.2)),
    (8, 26, (0.0, 2.0, 2.2)),
    (5, 28, (2.0, 1.5, 0.5)),
    (2, 32, (2.0, 0.0, 0.5)),
)


@dataclass(frozen=True, slots=True, eq=False)
class Split:
    """Triangles with their vertices split at texture seams, as OpenGL needs them."""

    source: Ints
    uv: Floats
    triangles: Ints

    @classmethod
    def of(cls, piece: Surface | Hair) -> Self:
        _, uv_number = np.unique(
            np.ascontiguousarray(piece.corner_uv, np.float32).view(np.int64).ravel(), return_inverse=True
        )
        corner = piece.triangles.ravel().astype(np.int64) << 32 | uv_number
        _, first, triangles = np.unique(corner, return_index=True, return_inverse=True)
        uv = piece.corner_uv.reshape(-1, 2)[first]
        return cls(piece.triangles.ravel()[first], uv, triangles.reshape(-1, 3).astype(np.int32))


class Rig:
    def __init__(self, head: Head) -> None:
        self.head = head
        self.triangles = np.concatenate([surface.triangles for surface in head.surfaces])
        self.surfaces = [Split.of(surface) for surface in head.surfaces]
        self.hair = [Split.of(hair) for hair in head.hair]
        self.paint_uv = paint_coordinates(head.vertices_mm)
        self.features_mm = None if head.features is None else head.features.on(head.vertices_mm)
        self._eyeball_pivots = [_pivot_weights(head.vertices_mm[eyeball]) for eyeball in head.eyeballs]
        self.iris = np.zeros(len(head.vertices_mm), np.float32)
        for eyeball, pivot_weights in zip(head.eyeballs, self._eyeball_pivots, strict=True):
            from_pivot_mm = head.vertices_mm[eyeball] - pivot_weights @ head.vertices_mm[eyeball]
            self.iris[eyeball] = np.clip(_IRIS_RADIUS_MM + 0.5 - np.linalg.norm(from_pivot_mm[:, :2], axis=1), 0, 1)
        if self.features_mm is not None:
            centres = [point for each, _, _ in _WARPS for point in (each, IBUG68.mirror[each])]
            apart_mm = np.linalg.norm(head.vertices_mm[:, None] - self.features_mm[centres], axis=2)
            reach_mm = np.repeat([reach for _, reach, _ in _WARPS], 2)
            self._warp_weights = np.exp(-0.5 * (apart_mm / reach_mm) ** 2).astype(np.float32)
            self._warp_weights[self._warp_weights < 1e-4] = 0  # Denormal numbers are slow.
            self._lip_swell_mm = _lip_swell_mm(head.vertices_mm, self.features_mm)
            self.neck_weights = _neck_weights(head.vertices_mm, self.features_mm)

    def random_identity(self, rng: Generator, identity: float, warp: float) -> Floats:
        """The (v, 3) offsets of a new person."""
        modes = self.head.identity_mm
        offsets_mm = np.zeros_like(self.head.vertices_mm)
        if len(modes):
            offsets_mm += np.tensordot(identity * rng.standard_normal(len(modes), np.float32), modes, 1)
        if self.features_mm is None or warp == 0:
            return offsets_mm
        spread_mm = np.array([spread for _, _, spread in _WARPS])
        left = rng.normal(0, spread_mm)
        pairs = np.stack([left, left * (-1, 1, 1)], axis=1) + rng.normal(
            0, 0.25 * spread_mm[:, None], (len(left), 2, 3)
        )
        pairs[spread_mm[:, 0] == 0] /= 2  # On the middle line, both of a pair move the same place.
        offsets_mm += self._warp_weights @ (warp * pairs.reshape(-1, 3)).astype(np.float32)
        offsets_mm[:, 1] += warp * self._lip_swell_mm @ (rng.normal(-0.06, 0.17) + rng.normal(0, 0.09, 2))
        # A child's face is short and flat below the eyes.
        youth = warp * (rng.uniform(0.04, 0.17) if rng.random() < 0.15 else rng.normal(0.015, 0.025))
        below_eyes_mm = self.head.vertices_mm[:, 1] - self.features_mm[[40, 47], 1].mean()
        offsets_mm[:, 1] -= youth * np.clip(below_eyes_mm, 0, 120)
        offsets_mm[:, 2] += 0.9 * youth * np.maximum(self.features_mm[39, 2] - self.head.vertices_mm[:, 2], 0)
        return offsets_mm

    def posed(self, neutral_mm: Floats, expression: Expression, head_from_body: Floats) -> Floats:
        vertices_mm = neutral_mm.copy()
        for name, weight in expression.weights.items():
            if weight > 0.01 and name in self.head.expressions_mm:
                vertices_mm += np.float32(weight) * self.head.expressions_mm[name]
        left_rad, down_rad = np.radians(expression.gaze_deg)
        gaze = rotation_about(1, -left_rad) @ rotation_about(0, down_rad)
        for eyeball, pivot_weights in zip(self.head.eyeballs, self._eyeball_pivots, strict=True):
            pivot_mm = pivot_weights @ neutral_mm[eyeball]
            vertices_mm[eyeball] = (neutral_mm[eyeball] - pivot_mm) @ gaze.T + pivot_mm
        if self.features_mm is not None:
            turn = (head_from_body - np.eye(3)).T.astype(np.float32)
            vertices_mm += self.neck_weights * ((vertices_mm - NECK_PIVOT_MM) @ turn)
        return vertices_mm


@lru_cache(maxsize=64)
def load_rig(library_folder: Path, file: str) -> Rig:
    return Rig(read_head(library_folder, file))


def _pivot_weights(eyeball_mm: Floats) -> Floats:
    """Weights of the vertices that sum to the centre of their sphere, so that the centre follows any identity."""
    affine = np.column_stack([eyeball_mm, np.ones(len(eyeball_mm))]).astype(float)
    centre_mm = np.linalg.lstsq(affine, (affine[:, :3] ** 2).sum(axis=1))[0][:3] / 2
    return np.linalg.lstsq(affine.T, np.append(centre_mm, 1))[0]


def _lip_swell_mm(vertices_mm: Floats, features_mm: Floats) -> Floats:
    """(v, 2): how far down each vertex moves when the upper lip, and the lower, doubles in height."""
    seam_mm = (features_mm[[48, 61, 62, 63, 54]] + features_mm[[48, 67, 66, 65, 54]]) / 2
    x, y, z = vertices_mm.T
    below_mm = y - np.interp(x, seam_mm[:, 0], seam_mm[:, 1])
    behind_mm = np.maximum(z - np.interp(x, seam_mm[:, 0], seam_mm[:, 2]), 0)
    apart = ((x - seam_mm[2, 0]) / 24) ** 2 + (below_mm / 13) ** 2 + (behind_mm / 6) ** 2
    swell_mm = below_mm * np.exp(-0.5 * np.minimum(apart, 60))
    return np.column_stack([np.minimum(swell_mm, 0), np.maximum(swell_mm, 0)])


def _neck_weights(vertices_mm: Floats, features_mm: Floats) -> Floats:
    """(v, 1): 0 on the head, rising to 1 where the neck moves with the body."""
    chin_mm, ear_mm = features_mm[8], features_mm[[1, 15]].mean(axis=0)
    underside_mm = np.interp(vertices_mm[:, 2], (chin_mm[2] + 25, ear_mm[2] + 35), (chin_mm[1] + 14, ear_mm[1] + 35))
    share = np.clip((vertices_mm[:, 1] - underside_mm) / 65, 0, 1)
    return (share**2 * (3 - 2 * share))[:, None].astype(np.float32)
