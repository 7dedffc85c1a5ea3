"""Wavefront OBJ and its MTL files."""

import codecs
import re
from dataclasses import replace
from functools import cache, partial
from pathlib import Path, PureWindowsPath

import numpy as np

from mv3dclm.errors import InputError
from mv3dclm.geometry.arrays import Floats, Ints, Pixels, kernel
from mv3dclm.importing import limits
from mv3dclm.importing.formats.looks import find_beside, flat_texture, named_texture, namesake_texture, part_named
from mv3dclm.importing.formats.polygons import fans
from mv3dclm.importing.scan import Look, Scan

_NEWLINE, _SPACE, _SLASH, _MINUS, _HASH, _ZERO, _NINE, _F, _V, _T = b"\n /-#09fvt"
_NUMBER = r"[-+]?[\d.]+"
_MAP_OPTIONS = re.compile(rf"(?:-(?:[ost]|mm)(?: +{_NUMBER}){{1,3}} +|-\w+ +\S+ +)*")


def read_obj(path: Path) -> Scan:
    text = _text(path, limits.MESH_BYTES)
    scan, names = _geometry(path, text)
    libraries = [line.decode(errors="replace").strip() for line in _lines(text, b"mtllib")]
    return replace(scan, looks=_looks(scan, names, libraries))


def read_obj_geometry(path: Path) -> tuple[Scan, list[str]]:
    """The mesh without its looks, and the name of each of its materials."""
    return _geometry(path, _text(path, limits.MESH_BYTES))


def read_obj_vertices(path: Path) -> Floats:
    return _numbers(path, _lines(_text(path, limits.MESH_BYTES), b"v"), 3, "v")


def _text(path: Path, limit_bytes: int) -> bytes:
    """With a line break before each line and after it, no indents, and spaces for tabs."""
    text = limits.read_limited(path, limit_bytes).removeprefix(codecs.BOM_UTF8)
    text = text.replace(b"\r\n", b"\n").translate(bytes.maketrans(b"\r\t", b"\n ")).replace(b"\\\n", b" ")
    return re.sub(rb"\n +", b"\n", b"\n" + text + b"\n")


def _lines(text: bytes, keyword: bytes) -> list[bytes]:
    return re.findall(b"\n" + keyword + b" (.*)", text)


def _numbers(path: Path, lines: list[bytes], columns: int, keyword: str) -> Floats:
    limits.check_limit(path, len(lines), 3 * limits.VERTICES if keyword == "vt" else limits.VERTICES, "vertices")
    try:
        rows = np.loadtxt(lines, usecols=range(columns), ndmin=2) if lines else np.zeros((0, columns))
    except ValueError as error:
        raise InputError(f"{path}: a `{keyword}` line does not hold {columns} numbers ({error})") from error
    if len(rows) != len(lines):
        raise InputError(f"{path}: a `{keyword}` line is empty")
    return rows


def _geometry(path: Path, text: bytes) -> tuple[Scan, list[str]]:
    lines = _lines(text, b"v")
    coloured = bool(lines) and all(len(line.split(b"#")[0].split()) >= 6 for line in (lines[0], lines[-1]))
    rows = _numbers(path, lines, 6 if coloured else 3, "v")
    uv = np.vstack([np.zeros(2), _numbers(path, _lines(text, b"vt"), 2, "vt")]).astype(np.float32)
    vertex, texel, sizes, starts, fault = _faces(np.frombuffer(text, np.uint8))
    if fault:
        line = text.count(b"\n", 0, fault)
        raise InputError(f"{path}: the face on line {line} is cut short or holds something other than indices")
    corners, polygon = fans(path, sizes)
    if len(uv) == 1:  # Some exporters write the indices without the coordinates.
        texel[:] = 0
    if len(texel) and not 0 <= texel.min() <= texel.max() < len(uv):
        raise InputError(f"{path}: a face names a texture coordinate that is not among the {len(uv) - 1} in the file")
    switches = list(re.finditer(rb"\nusemtl\b(.*)", text))
    used = ["", *(switch[1].decode(errors="replace").strip() for switch in switches)]
    names = list(dict.fromkeys(used))
    run = np.searchsorted([switch.start() for switch in switches], starts)
    colours = rows[:, 3:] / (255 if rows[:, 3:].max() > 2 else 1) if coloured else None
    scan = Scan(
        path=path,
        vertices=rows[:, :3],
        triangles=vertex[corners] - 1,
        corner_uv=uv[texel[corners]],
        material=np.array([names.index(name) for name in used])[run][polygon],
        looks=(),
        colours=colours,
    )
    return scan, names


@kernel
def _faces(text: Pixels) -> tuple[Ints, Ints, Ints, Ints, int]:
    """Each corner's vertex and texture coordinate, from 1; each polygon's size and byte; the byte of a fault, or 0."""
    vertex, texel, sizes, starts = [0], [0], [0], [0]
    vertices = texels = fault = 0
    for start in range(1, len(text) - 2):
        if text[start - 1] != _NEWLINE:
            continue
        vertices += text[start] == _V and text[start + 1] == _SPACE
        texels += text[start] == _V and text[start + 1] == _T and text[start + 2] == _SPACE
        if text[start] != _F or text[start + 1] != _SPACE:
            continue
        size, slot, value, sign = 0, 0, 0, 1
        for at in range(start + 2, len(text)):
            byte = text[at]
            if _ZERO <= byte <= _NINE and value < 10**12:
                value = 10 * value + byte - _ZERO
            elif byte == _MINUS:
                sign = -1
            elif byte in (_SLASH, _SPACE, _NEWLINE, _HASH):
                if slot == 0 and (byte == _SLASH or _ZERO <= text[at - 1] <= _NINE):
                    vertex.append(value if sign > 0 else vertices + 1 - value)
                    texel.append(0)
                    size += 1
                elif slot == 1:
                    texel[-1] = value if sign > 0 else texels + 1 - value
                slot, value, sign = slot + 1 if byte == _SLASH else 0, 0, 1
                if byte in (_NEWLINE, _HASH):
                    break
            else:
                size = 0
                break
        if size < 3:
            fault = start
            break
        sizes.append(size)
        starts.append(start)
    return np.array(vertex)[1:], np.array(texel)[1:], np.array(sizes)[1:], np.array(starts)[1:], fault


def _looks(scan: Scan, names: list[str], libraries: list[str]) -> tuple[Look, ...]:
    path, mapped = scan.path, bool(scan.corner_uv.any())
    found = [find_beside(path, name) for line in libraries for name in dict.fromkeys([line, *line.split()])]
    files = [file for file in found if file] or [
        file for file in (path.with_suffix(".mtl"), path.with_name(path.name + ".mtl")) if file.is_file()
    ]
    materials = {name: settings for file in files for name, settings in _read_mtl(file).items()}
    namesake = None
    if mapped and not any("map_kd" in settings for settings in materials.values()):
        namesake = namesake_texture(path, *(PureWindowsPath(name).stem for name in libraries))
    if libraries and not files and namesake is None and scan.colours is None:
        raise InputError(
            f"{path}: its material file {libraries[0]} is missing; "
            f"put it, or a texture named {path.stem}.jpg or .png, beside the mesh"
        )
    texture_named = cache(partial(named_texture, path))
    used = np.unique(scan.material).tolist()

    def look(number: int, name: str) -> Look:
        if number not in used:
            return Look()
        if name and len(materials) > 1 and name not in materials:
            raise InputError(f"{path}: its material {name} is not in {files[0].name}")
        settings = next(iter(materials.values())) if len(materials) == 1 else materials.get(name, {})
        texture = namesake
        if "map_kd" in settings and mapped:
            texture = texture_named(_MAP_OPTIONS.sub("", settings["map_kd"], count=1))
        elif "map_kd" in settings and scan.colours is None:
            raise InputError(f"{path}: has a texture but no texture coordinates (`vt`)")
        elif texture is None and scan.colours is None and "kd" in settings:
            texture = flat_texture(np.resize(np.array(settings["kd"].split()[:3], float), 3))
        return Look(part_named(name), texture)

    return tuple(look(number, name) for number, name in enumerate(names))


def _read_mtl(path: Path) -> dict[str, dict[str, str]]:
    materials: dict[str, dict[str, str]] = {}
    settings: dict[str, str] = {}
    for line in _text(path, limits.SMALL_FILE_BYTES).decode(errors="replace").split("\n"):
        keyword, _, value = line.partition(" ")
        if keyword == "newmtl":
            settings = materials[value.strip()] = {}
        elif value.strip():
            settings[keyword.lower()] = value.strip()
    return materials
