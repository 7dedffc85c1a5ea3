"""Pieces of mesh that follow MakeHuman's vertices, and so inherit its targets."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mv3dclm.geometry.arrays import Floats, Ints
from mv3dclm.heads.head import Part


@dataclass(frozen=True, slots=True, eq=False)
class Piece:
    vertices_mm: Floats
    """(p, 3), on the neutral head."""
    follow: Callable[[Floats], Floats]
    """Maps (v, 3) offsets of MakeHuman's vertices to (p, 3) offsets of the piece's."""
    faces: dict[Part, tuple[Ints, Floats]]
    """(t, 3) triangles and their (t, 3, 2) texture coordinates."""


def triangulate(vertices_mm: Floats, quads: Ints, quad_uv: Floats | None = None) -> tuple[Ints, Floats]:
    """Split each quad along its shorter diagonal, which keeps a symmetric mesh symmetric."""
    diagonals_mm = np.linalg.norm(vertices_mm[quads[:, :2]] - vertices_mm[quads[:, 2:]], axis=2)
    corners = np.array([[[0, 1, 2], [0, 2, 3]], [[1, 2, 3], [1, 3, 0]]])[diagonals_mm.argmin(axis=1)]
    chosen = np.arange(len(quads))[:, None, None], corners
    triangles = quads[chosen].reshape(-1, 3)
    corner_uv = np.zeros((len(triangles), 3, 2)) if quad_uv is None else quad_uv[chosen].reshape(-1, 3, 2)
    solid = (triangles != np.roll(triangles, 1, axis=1)).all(axis=1)  # A quad at a pole is one triangle.
    return triangles[solid], corner_uv[solid]


def capped_tube(rings_mm: Floats) -> tuple[Floats, Ints]:
    """The vertices and outward quads of a closed surface through (r, n, 3) rings; the first and last become points."""
    count, around = rings_mm.shape[:2]
    vertices_mm = np.vstack([rings_mm[0].mean(axis=0), *rings_mm[1:-1], rings_mm[-1].mean(axis=0)])
    numbers = np.clip(np.arange(count * around).reshape(count, around) - around + 1, 0, len(vertices_mm) - 1)
    beside = np.roll(numbers, -1, axis=1)
    quads = np.stack([numbers[:-1], beside[:-1], beside[1:], numbers[1:]], axis=-1).reshape(-1, 4)
    corners = vertices_mm[quads] - vertices_mm.mean(axis=0)
    volume = np.sum(corners.mean(axis=1) * np.cross(corners[:, 2] - corners[:, 0], corners[:, 3] - corners[:, 1]))
    return vertices_mm, quads if volume > 0 else quads[:, ::-1]
