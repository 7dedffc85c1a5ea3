"""Finding and decoding the textures that a mesh names."""

import re
import warnings
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path, PureWindowsPath

import numpy as np
from PIL import Image, UnidentifiedImageError

from mv3dclm.errors import InputError
from mv3dclm.geometry.arrays import Floats, Pixels
from mv3dclm.heads.head import Part
from mv3dclm.importing import limits

KEPT_SIDE_PX = 4096
_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".tga", ".webp")
_FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "WEBP", "AVIF", "PPM", "TGA")
_PART_WORDS = {
    Part.TEETH: "teeth|tooth",
    Part.MOUTH: "tongue|gums",
    Part.EYE: "eye(?!_? ?(brow|lash|lid))|sclera|cornea",
}


def part_named(name: str) -> Part:
    return next((part for part, words in _PART_WORDS.items() if re.search(words, name, re.IGNORECASE)), Part.SKIN)


def find_beside(mesh: Path, name: str) -> Path | None:
    """The file that a mesh names: where it says, or else beside the mesh or one folder down, in any case."""
    named = PureWindowsPath(name.strip().strip('"'))  # Takes both kinds of slash.
    if not named.anchor and (exact := mesh.parent.joinpath(*named.parts)).is_file():
        return exact
    for pattern in ("*", "*/*"):
        found = [path for path in mesh.parent.glob(pattern) if path.name.casefold() == named.name.casefold()]
        # Several folders down hold that name when each belongs to another scan.
        if len(found) == 1 and found[0].is_file():
            return found[0]
    return None


def named_texture(mesh: Path, name: str) -> Pixels:
    if (path := find_beside(mesh, name)) is None:
        raise InputError(f"{mesh}: its texture {name} is missing; put that file beside the mesh")
    return decode_texture(path, limits.read_limited(path, limits.MESH_BYTES))


def namesake_texture(mesh: Path, *other_stems: str) -> Pixels | None:
    """The picture beside the mesh that bears its name, for a mesh that names none."""
    pictures = {path.name.casefold(): path for path in mesh.parent.iterdir()}
    names = ((stem + suffix).casefold() for stem in (*other_stems, mesh.stem, mesh.name) for suffix in _SUFFIXES)
    return next((named_texture(mesh, pictures[name].name) for name in names if name in pictures), None)


def decode_texture(name: object, data: bytes, mode: str = "RGB") -> Pixels:
    """At most `KEPT_SIDE_PX` a side. Unlike a photograph, a texture is not turned by its EXIF tag."""
    usual_limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None  # Pillow's is below a 16K texture.
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(BytesIO(data), formats=_FORMATS) as stored:
            limits.check_limit(name, max(stored.size), limits.TEXTURE_SIDE_PX, "pixels a side")
            deep = stored.mode.startswith("I")  # Pillow would clip 16 bits instead of scaling them.
            picture = (Image.fromarray((np.asarray(stored) >> 8).astype(np.uint8)) if deep else stored).convert(mode)
    except UnidentifiedImageError as error:
        raise InputError(f"{name}: not a picture in a known format ({', '.join(_FORMATS)})") from error
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise InputError(f"{name}: the texture is damaged ({error})") from error
    finally:
        Image.MAX_IMAGE_PIXELS = usual_limit
    picture.thumbnail((KEPT_SIDE_PX, KEPT_SIDE_PX), Image.Resampling.BOX)
    return np.array(picture)


def flat_texture(colour: Sequence[float] | Floats) -> Pixels:
    return np.tile(np.rint(255 * np.clip(colour, 0, 1)).astype(np.uint8), (2, 2, 1))
