"""A head as the renderer sees it: upright in the head's frame (`geometry.pose`), in millimetres, landmarked."""

from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path

import numpy as np

from mv3dclm.geometry.arrays import Floats, Ints, Pixels

type Texture = Path | Pixels
"""A picture file, or RGB or RGBA pixels. v = 0 is its bottom row."""


class Part(IntEnum):
    SKIN = 0
    EYE = 1
    TEETH = 2
    MOUTH = 3


@dataclass(frozen=True, slots=True, eq=False)
class Anchors:
    """Points that follow a mesh: weighted sums of its vertices."""

    vertices: Ints
    """(..., k)"""
    weights: Floats
    """(..., k), summing to 1."""

    def __getitem__(self, numbers: Ints | list[int]) -> Anchors:
        return Anchors(self.vertices[numbers], self.weights[numbers])

    def on(self, vertices_mm: Floats) -> Floats:
        """The (..., 3) points on (v, 3) vertices."""
        return np.einsum("...k,...kd->...d", self.weights, vertices_mm[self.vertices])


@dataclass(frozen=True, slots=True, eq=False)
class Surface:
    """Triangles that share a texture."""

    part: Part
    triangles: Ints
    """(t, 3) vertex numbers, counter-clockwise from outside."""
    corner_uv: Floats
    """(t, 3, 2)"""
    textures: tuple[Texture, ...] = ()
    """Alternatives, of which each rendered person gets one. With none, the renderer paints the part."""


@dataclass(frozen=True, slots=True, eq=False)
class Hair:
    vertices_mm: Floats
    """(w, 3), on the neutral head."""
    triangles: Ints
    corner_uv: Floats
    texture: Texture
    binding: Anchors
    """(w, k): the head's vertices whose identity offsets each hair vertex follows."""


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Head:
    """The origin lies about at the mean of the neutral landmarks."""

    vertices_mm: Floats
    """(v, 3), not split at texture seams."""
    surfaces: tuple[Surface, ...]
    landmarks: Anchors
    """(n, 3), in the order of the library's scheme."""
    outline: Anchors
    """(m, CANDIDATES, 3), the tracks of the scheme's outline points."""
    features: Anchors | None = None
    """(68, 3), iBUG points on the features themselves, which place paint and props. None: a bare head."""
    openness: Floats
    """(v,), the share of the sky that each vertex sees, from 0 to 1."""
    colours: Floats | None = None
    """(v, 3) from 0 to 1, for a surface without a texture."""
    identity_mm: Floats = field(default_factory=lambda: np.zeros((0, 0, 3), np.float16))
    """(i, v, 3) offsets, scaled for standard normal weights."""
    expressions_mm: dict[str, Floats] = field(default_factory=dict)
    """(v, 3) offsets for weights from 0 to 1. ARKit's names (`jawOpen`, `eyeBlinkLeft`) are combined into expressions
    and visemes; any other name is a whole expression by itself."""
    eyeballs: tuple[Ints, ...] = ()
    """The vertices of each eyeball, which gaze turns about its centre."""
    hair: tuple[Hair, ...] = ()
