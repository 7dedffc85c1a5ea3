"""Two rows of teeth with their gums. MakeHuman's helper teeth are plain blocks, and only lend their motion."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline

from mv3dclm.geometry.arrays import Floats, Ints
from mv3dclm.heads.head import Part
from tools.starter_head.pieces import Piece, capped_tube, triangulate


@dataclass(frozen=True, slots=True, kw_only=True)
class Row:
    helper: str
    edge_mm: tuple[float, float, float]
    """The middle of the biting edge, from where the lips meet."""
    rootward: int
    """The sign of y from the biting edge to the gum."""
    arch_scale: float
    widths_mm: tuple[float, ...]
    """From the midline backwards."""


ROWS = (
    Row(
        helper="helper-upper-teeth",
        edge_mm=(0, 2.0, 8.5),
        rootward=-1,
        arch_scale=1.0,
        widths_mm=(8.6, 6.8, 7.6, 7.0, 6.8, 10.0, 9.5),
    ),
    Row(
        helper="helper-lower-teeth",
        edge_mm=(0, 0.8, 11.5),
        rootward=1,
        arch_scale=0.93,
        widths_mm=(5.4, 5.9, 6.9, 7.0, 7.0, 11.0, 10.5),
    ),
)
_ARCH_MM = np.array([(0, 0, 0), (9, -0.2, 1.8), (16.5, -0.8, 7), (21.5, -1.8, 15), (25, -3, 26), (29, -5.5, 50)])
_HEIGHTS_MM = (10.5, 9.3, 10.0, 8.5, 8.0, 7.0, 6.5)
_EDGE_DEPTHS_MM = (1.6, 1.6, 3.0, 6.0, 6.5, 8.5, 8.5)
_CROWN_SECTION = np.array([(-1, 0.2), (-0.72, -0.85), (0.72, -0.85), (1, 0.2), (0, 1)])  # Along the arch, inwards.
_GUM_SECTION_MM = np.array([(-3.2, 8), (-3.2, 13), (0, 19), (7, 14), (4.5, 7)])  # Inwards, rootwards.


def teeth(row: Row, helper: Ints, neutral_mm: Floats, lips_mm: Floats) -> Piece:
    """One row, behind lips that meet at `lips_mm`, moved by the affine map that moves the helper's vertices."""
    knots_mm = np.vstack([_ARCH_MM[:0:-1] * [-1, 1, 1], _ARCH_MM]) * row.arch_scale
    lengths_mm = np.cumsum([0, *np.linalg.norm(np.diff(knots_mm, axis=0), axis=1)])
    arch = CubicSpline(lengths_mm - lengths_mm[-1] / 2, knots_mm + lips_mm + row.edge_mm)

    def place(along_mm: Floats, inward_mm: Floats, rootward_mm: Floats) -> Floats:
        inward = np.cross(arch(along_mm, 1), [0, 1, 0])
        return arch(along_mm) + inward_mm[..., None] * inward + rootward_mm[..., None] * [0, row.rootward, 0]

    solids = []
    middles_mm = np.cumsum(row.widths_mm) - np.divide(row.widths_mm, 2)
    for middle_mm, width_mm, height_mm, edge_mm in zip(
        middles_mm, row.widths_mm, _HEIGHTS_MM, _EDGE_DEPTHS_MM, strict=True
    ):
        root_mm = max(edge_mm, 6.0)
        widths_mm = width_mm / 2 * np.array([[0], [0.9], [1.04], [0.9], [0]])
        depths_mm = np.array([[0], [edge_mm], [(edge_mm + root_mm) / 2 + 1], [root_mm], [0]]) / 2
        heights_mm = height_mm * np.array([[0], [0.02], [0.35], [1.1], [1.1]])
        along_mm, inward_mm = widths_mm * _CROWN_SECTION[:, 0], depths_mm * _CROWN_SECTION[:, 1]
        solids += [(Part.TEETH, place(side * (middle_mm + along_mm), inward_mm, heights_mm)) for side in (-1, 1)]
    along_mm = np.linspace(-1, 1, 21)[:, None] * (sum(row.widths_mm) + 6)
    shrink = 1 - 0.3 * np.abs(along_mm) / along_mm.max()
    solids.append((Part.MOUTH, place(along_mm, _GUM_SECTION_MM[:, 0] / shrink, _GUM_SECTION_MM[:, 1] * shrink)))

    vertices_mm = np.zeros((0, 3))
    quads: dict[Part, list[Ints]] = {Part.TEETH: [], Part.MOUTH: []}
    for part, rings_mm in solids:
        points_mm, numbers = capped_tube(rings_mm)
        quads[part].append(numbers + len(vertices_mm))
        vertices_mm = np.vstack([vertices_mm, points_mm])
    weights = np.insert(vertices_mm, 3, 1, axis=1) @ np.linalg.pinv(np.insert(neutral_mm[helper], 3, 1, axis=1))
    faces = {part: triangulate(vertices_mm, np.vstack(numbers)) for part, numbers in quads.items()}
    return Piece(vertices_mm, lambda offsets_mm: weights @ offsets_mm[helper], faces)
