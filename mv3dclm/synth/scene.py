"""What the drawing pass takes and gives."""

from dataclasses import dataclass
from enum import IntEnum

from mv3dclm.geometry.arrays import Floats, Ints, Pixels
from mv3dclm.geometry.camera import Camera
from mv3dclm.geometry.pose import Pose
from mv3dclm.heads.head import Texture

type Colour = tuple[float, float, float] | Floats


class Region(IntEnum):
    """The values of the stencil buffer and of a sample's mask."""

    BACKGROUND = 0
    HEAD = 1
    HAIR = 2
    PROP = 3


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Material:
    region: Region
    tint: Colour = (1.0, 1.0, 1.0)
    texture: Texture | None = None
    """Multiplies the tint. Hair is cut out where its alpha is under a half."""
    paint: Pixels | None = None
    """Premultiplied RGBA over the texture, at the mesh's `paint_uv`."""
    shine: float = 0.0
    gloss: float = 20.0
    """The specular exponent."""
    opacity: float = 1.0
    inner: bool = False
    """Eyes and teeth lie within the skin, so they need cast no shadow and hide nothing."""


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Mesh:
    """Each attribute has a row for each vertex, or is one value for all."""

    vertices_mm: Floats
    normals: Floats
    triangles: Ints
    material: Material
    uv: Floats | float = 0.0
    paint_uv: Floats | float = 0.0
    colours: Floats | float = 1.0
    openness: Floats | float = 1.0


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Lighting:
    """Directions point to the light, in the head's frame. Colours are linear."""

    key_direction: Floats
    key_colour: Floats
    key_softness_mm: float
    fill_direction: Floats
    fill_colour: Floats
    sky_direction: Floats
    sky_colour: Floats


@dataclass(frozen=True, slots=True, eq=False)
class Scene:
    meshes: list[Mesh]
    """In the head's frame, translucent ones last."""
    lighting: Lighting
    pose: Pose
    camera: Camera
    size_px: tuple[int, int]


SUPERSAMPLING = 2


@dataclass(frozen=True, slots=True, eq=False)
class Drawing:
    rgba: Pixels
    """(h, w, 4), premultiplied."""
    depth_mm: Floats
    """Along the camera's z at `SUPERSAMPLING` times the size, infinite on the background."""
    regions: Pixels
    """The stencil buffer, at the size of `depth_mm`."""
    normals: Floats | None = None
    """(…, 3) in the camera's frame at the size of `depth_mm`, not quite of unit length."""
