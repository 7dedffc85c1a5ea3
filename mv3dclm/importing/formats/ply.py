"""Stanford PLY, as text or binary, with MeshLab's textures."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from mv3dclm.errors import InputError
from mv3dclm.geometry.arrays import Floats, Ints, kernel
from mv3dclm.importing import limits
from mv3dclm.importing.formats.looks import named_texture, namesake_texture
from mv3dclm.importing.formats.polygons import fans, places_in_runs
from mv3dclm.importing.scan import Look, Scan

_TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4", "float": "f4"}
_BYTE_ORDERS: dict[str, Literal["=", "<", ">"]] = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_UV_NAMES = ("s", "t"), ("u", "v"), ("texture_u", "texture_v")


@dataclass(slots=True)
class _Element:
    count: int
    types: dict[str, np.dtype] = field(default_factory=dict)
    length_types: dict[str, np.dtype] = field(default_factory=dict)
    """Of the properties that are lists."""
    values: dict[str, np.ndarray] = field(default_factory=dict)
    """Lists lie end to end."""
    lengths: dict[str, Ints] = field(default_factory=dict)


def read_ply(path: Path) -> Scan:
    data = limits.read_limited(path, limits.MESH_BYTES)
    end = re.search(rb"end_header[ \t]*(\r\n|\n|\r)", data)
    if not data.startswith(b"ply") or end is None:
        raise InputError(f"{path}: not a PLY file")
    header = data[: end.start()].decode(errors="replace")
    encoding, elements = _elements(header)
    vertex, face = elements["vertex"], elements.get("face", _Element(0))
    limits.check_limit(path, vertex.count, limits.VERTICES, "vertices")
    limits.check_limit(path, face.count, limits.TRIANGLES, "triangles")
    if not face.count:
        raise InputError(f"{path}: holds points but no faces; mesh the point cloud first")
    body = (
        np.fromstring(data[end.end() :], sep=" ") if encoding == "ascii" else np.frombuffer(data, "u1", -1, end.end())
    )
    at = 0
    for element in elements.values():
        at = _fill(path, element, body, at)

    indices = "vertex_index" if "vertex_index" in face.values else "vertex_indices"
    corners, polygon = fans(path, face.lengths[indices])
    triangles = face.values[indices].astype(int)[corners]
    corner_uv = np.zeros((len(triangles), 3, 2), np.float32)
    if "texcoord" in face.values and np.array_equal(face.lengths["texcoord"], 2 * face.lengths[indices]):
        corner_uv[:] = face.values["texcoord"].reshape(-1, 2)[corners]
    elif names := next((names for names in _UV_NAMES if vertex.values.keys() >= set(names)), None):
        corner_uv[:] = np.column_stack([vertex.values[name] for name in names]).take(triangles, axis=0, mode="clip")
    colours = _colours(vertex)
    if colours is None and (face_colours := _colours(face)) is not None:
        colours = np.zeros((vertex.count, 3))
        colours[triangles] = face_colours[polygon, None]
    named = re.findall(r"(?im)^comment\s+TextureFile\s+(.*\S)", header)
    textures = [named_texture(path, name) for name in named] if corner_uv.any() else []
    if not textures and colours is None:
        if named:
            raise InputError(f"{path}: has a texture but no texture coordinates")
        textures = [texture] if corner_uv.any() and (texture := namesake_texture(path)) is not None else []
    return Scan(
        path=path,
        vertices=np.column_stack([vertex.values[axis] for axis in "xyz"]).astype(float),
        triangles=triangles,
        corner_uv=corner_uv,
        material=face.values.get("texnumber", np.zeros(face.count)).astype(int)[polygon].clip(0, len(textures[1:])),
        looks=tuple(Look(texture=texture) for texture in textures) or (Look(),),
        colours=colours,
    )


def _elements(header: str) -> tuple[str, dict[str, _Element]]:
    encoding, elements, element = "ascii", {}, _Element(0)

    def dtype(name: str) -> np.dtype:
        return np.dtype(_TYPES.get(name, name)).newbyteorder(_BYTE_ORDERS[encoding])

    for line in header.splitlines():
        match line.split():
            case ["format", encoding, _]:
                pass
            case ["element", name, count]:
                element = elements[name] = _Element(max(int(count), 0))
            case ["property", "list", length_type, value_type, name]:
                element.types[name], element.length_types[name] = dtype(value_type), dtype(length_type)
            case ["property", value_type, name]:
                element.types[name] = dtype(value_type)
    return encoding, elements


def _fill(path: Path, element: _Element, body: np.ndarray, start: int) -> int:
    """Read an element's values from bytes, or from the numbers of a text. Returns where the next element starts."""
    binary = body.dtype == np.uint8
    if not element.count or not element.types:
        return start
    sizes = np.array([dtype.itemsize if binary else 1 for dtype in element.types.values()])
    digits = np.zeros((len(sizes), 8))  # What each byte of a list's length is worth.
    for row, name in enumerate(element.types):
        if dtype := element.length_types.get(name):
            worth = 256.0 ** np.arange(dtype.itemsize if binary else 1)
            digits[row, : len(worth)] = worth[::-1] if dtype.str[0] == ">" else worth
    end = len(body) + 1
    if element.count * len(sizes) <= len(body):
        starts, lengths, end = _walk(body, start, element.count, sizes, digits, np.count_nonzero(digits, axis=1))
    if end > len(body):
        raise InputError(f"{path}: the file is cut short")
    for row, (name, dtype) in enumerate(element.types.items()):
        places = starts[row]
        if name in element.length_types:
            element.lengths[name] = lengths[row].astype(int)
            places = np.repeat(places, lengths[row]) + sizes[row] * places_in_runs(lengths[row])
        at_every_byte = np.ndarray(len(body) - sizes[row] + 1, dtype, body, strides=(1,)) if binary else body
        element.values[name] = at_every_byte[places]
    return end


@kernel
def _walk(body: np.ndarray, at: int, rows: int, sizes: Ints, digits: Floats, heads: Ints) -> tuple[Ints, Ints, int]:
    """Where each property of each row starts, and its length. The end lies past the body if that is too short."""
    starts, lengths = np.zeros((len(sizes), rows), np.uint32), np.zeros((len(sizes), rows), np.int32)
    for row in range(rows):
        for column in range(len(sizes)):
            length = 0.0 if heads[column] else 1.0
            for byte in range(min(heads[column], len(body) - at)):
                length += body[at + byte] * digits[column, byte]
            if not 0 <= length <= len(body):
                return starts, lengths, len(body) + 1
            starts[column, row], lengths[column, row] = at + heads[column], length
            at += heads[column] + int(length) * sizes[column]
    return starts, lengths, at


def _colours(element: _Element) -> Floats | None:
    for prefix in ("", "diffuse_"):
        if (red := f"{prefix}red") in element.values:
            values = np.column_stack([element.values[prefix + name] for name in ("red", "green", "blue")])
            if element.types[red].kind == "f":
                return values / (255 if values.max() > 2 else 1)
            return values / (65_535 if values.max() > 255 else 255)
    return None
