"""A mesh as its file holds it: in the file's unit, position and order of vertices and triangles."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from scipy.ndimage import map_coordinates

from mv3dclm.geometry.arrays import Bools, Floats, Ints, Pixels
from mv3dclm.heads.head import Part, Surface

UNDRAWN = -1
"""The material of a triangle that only keeps its number: it is transparent, or has a corner that is not finite."""


@dataclass(frozen=True, slots=True, eq=False)
class Look:
    part: Part = Part.SKIN
    texture: Pixels | None = None
    """RGB; v = 0 is its bottom row. Without one, the vertices' colours show."""


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Scan:
    path: Path
    vertices: Floats
    """(v, 3)"""
    triangles: Ints
    """(t, 3), wound either way."""
    corner_uv: Floats
    """(t, 3, 2)"""
    material: Ints
    """(t,) numbers of `looks`, or `UNDRAWN`."""
    looks: tuple[Look, ...]
    colours: Floats | None = None
    """(v, 3) from 0 to 1."""
    morphs: dict[str, Floats] = field(default_factory=dict)
    """(v, 3) offsets."""

    def of_part(self, part: Part) -> Bools:
        return np.isin(self.material, [number for number, look in enumerate(self.looks) if look.part == part])

    def is_colourless(self) -> bool:
        """Exporters give a mesh without colours one flat material, or grey ones."""
        textures = [
            texture for number in np.unique(self.material) if (texture := self.looks[number].texture) is not None
        ]
        if self.colours is not None or any((texture != texture[0, 0]).any() for texture in textures):
            return False
        colours = {tuple(texture[0, 0].tolist()) for texture in textures}
        return len(colours) <= 1 or all(max(colour) - min(colour) <= 8 for colour in colours)

    def only(self, triangles: Bools | Ints) -> Scan:
        return replace(
            self,
            triangles=self.triangles[triangles],
            corner_uv=self.corner_uv[triangles],
            material=self.material[triangles],
        )

    def surfaces(self) -> tuple[Surface, ...]:
        return tuple(
            Surface(
                look.part,
                self.triangles[chosen],
                self.corner_uv[chosen],
                () if look.texture is None else (look.texture,),
            )
            for number, look in enumerate(self.looks)
            if (chosen := self.material == number).any()
        )


def texels(texture: Pixels, uv: Floats) -> Floats:
    """The (n, channels) values, from 0 to 1, of a repeating texture at (n, 2) coordinates."""
    at = (1 - uv[:, 1] % 1) * texture.shape[0] - 0.5, uv[:, 0] % 1 * texture.shape[1] - 0.5
    planes = texture.transpose(2, 0, 1)
    return np.column_stack([map_coordinates(plane, at, float, order=1, mode="nearest") for plane in planes]) / 255


def extent(vertices: Floats) -> tuple[Floats, float]:
    """The middle and the diagonal of the box around (v, 3) vertices, less the specks that scanners leave far off."""
    vertices = vertices[np.isfinite(vertices).all(axis=1)]
    low, high = np.quantile(vertices, (0.02, 0.98), axis=0)
    near = vertices[((vertices - (low + high) / 2) ** 2).sum(axis=1) <= 4 * ((high - low) ** 2).sum()]
    return (near.min(axis=0) + near.max(axis=0)) / 2, float(np.linalg.norm(np.ptp(near, axis=0)))


def area_normals(vertices: Floats, triangles: Ints) -> Floats:
    """(t, 3) normals, each twice as long as its triangle's area."""
    first = vertices[triangles[:, 0]]
    return np.cross(vertices[triangles[:, 1]] - first, vertices[triangles[:, 2]] - first)
