"""The head library on disk: `library.json`, one `heads/ID.npz` for each head, and `textures/` named by content."""

import hashlib
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import cv2
import msgspec
import numpy as np

from mv3dclm.errors import InputError
from mv3dclm.files import read_index, replacing
from mv3dclm.geometry.arrays import Pixels
from mv3dclm.geometry.scheme import Scheme
from mv3dclm.heads.head import Anchors, Hair, Head, Part, Surface, Texture

FORMAT_VERSION = 1
INDEX_NAME = "library.json"


class Entry(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    person: str
    expression: str = ""
    share: float = 1.0
    """How often the head is drawn, relative to the others."""
    file: str = ""


class Index(msgspec.Struct, frozen=True, kw_only=True):
    version: int = FORMAT_VERSION
    scheme: Scheme
    heads: tuple[Entry, ...]
    backgrounds: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Library:
    folder: Path
    index: Index

    @classmethod
    def open(cls, folder: Path) -> Self:
        return cls(folder, read_index(folder / INDEX_NAME, Index, FORMAT_VERSION, "a head library"))

    @property
    def fingerprint(self) -> str:
        """Changes with any head or texture, because their files are named by content."""
        return _digest(msgspec.json.encode(self.index))

    def load(self, entry: Entry) -> Head:
        return read_head(self.folder, entry.file)


def read_head(folder: Path, file: str) -> Head:
    try:
        with np.load(folder / file) as arrays:
            return _from_arrays(dict(arrays), folder)
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{folder / file}: not a readable head ({error})") from error


def read_texture(texture: Texture) -> Pixels:
    """The (h, w, 4) RGBA pixels."""
    if isinstance(texture, Path):
        try:
            decoded = cv2.imdecode(np.fromfile(texture, np.uint8), cv2.IMREAD_UNCHANGED)
        except (OSError, cv2.error) as error:
            raise InputError(f"{texture}: the texture is missing or empty") from error
        if decoded is None:
            raise InputError(f"{texture}: not a readable picture")
        decoded = cv2.convertScaleAbs(decoded, alpha=255 / np.iinfo(decoded.dtype.name).max)
        return np.asarray(cv2.cvtColor(decoded, cv2.COLOR_GRAY2RGBA if decoded.ndim == 2 else cv2.COLOR_BGRA2RGBA))
    return np.asarray(cv2.cvtColor(texture, cv2.COLOR_RGB2RGBA)) if texture.shape[2] == 3 else texture


def store_head(folder: Path, entry: Entry, head: Head) -> Entry:
    """Write a head's files. It joins the library when `write_index` lists the entry that this returns."""
    arrays = _to_arrays(head, folder)
    file = f"heads/{_digest(b''.join(array.tobytes() for array in arrays.values()))}.npz"
    with replacing(folder / file) as scratch:
        np.savez_compressed(scratch, **arrays)
    return msgspec.structs.replace(entry, file=file)


def store_texture(folder: Path, texture: Texture) -> str:
    if isinstance(texture, Path):
        data, suffix = texture.read_bytes(), texture.suffix
    else:
        pixels = cv2.cvtColor(read_texture(texture), cv2.COLOR_RGBA2BGRA)
        data, suffix = cv2.imencode(".webp", pixels, [cv2.IMWRITE_WEBP_QUALITY, 95])[1].tobytes(), ".webp"
    name = f"textures/{_digest(data)}{suffix}"
    with replacing(folder / name) as scratch:
        scratch.write_bytes(data)
    return name


def write_index(folder: Path, index: Index) -> Library:
    with replacing(folder / INDEX_NAME) as scratch:
        scratch.write_bytes(msgspec.json.encode(index) + b"\n")
    return Library(folder, index)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _to_arrays(head: Head, folder: Path) -> dict[str, Any]:
    def names(textures: Iterable[Texture]) -> np.ndarray:
        return np.array([store_texture(folder, texture) for texture in textures], str)

    def anchors(name: str, points: Anchors) -> dict[str, np.ndarray]:
        return {f"{name}.vertices": points.vertices.astype("i4"), f"{name}.weights": points.weights.astype("f4")}

    def mesh(name: str, piece: Surface | Hair) -> dict[str, np.ndarray]:
        return {f"{name}.triangles": piece.triangles.astype("i4"), f"{name}.corner_uv": piece.corner_uv.astype("f4")}

    arrays = {
        "vertices_mm": head.vertices_mm.astype("f4"),
        "openness": head.openness.astype("f2"),
        "identity_mm": head.identity_mm.astype("f2"),
        "expression_names": np.array(list(head.expressions_mm), str),
        "expressions_mm": np.array(list(head.expressions_mm.values()), "f2"),
        "eyeballs": np.array(head.eyeballs, "i4"),
        "parts": np.array([surface.part for surface in head.surfaces], "i4"),
        "hair_textures": names(hair.texture for hair in head.hair),
    }
    arrays |= anchors("landmarks", head.landmarks) | anchors("outline", head.outline)
    if head.features is not None:
        arrays |= anchors("features", head.features)
    if head.colours is not None:
        arrays["colours"] = head.colours.astype("f2")
    for number, surface in enumerate(head.surfaces):
        arrays |= mesh(f"surface{number}", surface) | {f"surface{number}.textures": names(surface.textures)}
    for number, hair in enumerate(head.hair):
        arrays |= mesh(f"hair{number}", hair) | anchors(f"hair{number}", hair.binding)
        arrays[f"hair{number}.vertices_mm"] = hair.vertices_mm.astype("f4")
    return arrays


def _from_arrays(arrays: dict[str, np.ndarray], folder: Path) -> Head:
    def paths(name: str) -> tuple[Path, ...]:
        return tuple(folder / file for file in arrays[name].tolist())

    def anchors(name: str) -> Anchors:
        return Anchors(arrays[f"{name}.vertices"], arrays[f"{name}.weights"])

    def mesh(name: str) -> tuple[np.ndarray, np.ndarray]:
        return arrays[f"{name}.triangles"], arrays[f"{name}.corner_uv"]

    return Head(
        vertices_mm=arrays["vertices_mm"],
        surfaces=tuple(
            Surface(Part(part), *mesh(f"surface{number}"), paths(f"surface{number}.textures"))
            for number, part in enumerate(arrays["parts"].tolist())
        ),
        landmarks=anchors("landmarks"),
        outline=anchors("outline"),
        features=anchors("features") if "features.vertices" in arrays else None,
        openness=arrays["openness"].astype("f4"),
        colours=arrays.get("colours"),
        identity_mm=arrays["identity_mm"].astype("f4"),
        expressions_mm=dict(
            zip(arrays["expression_names"].tolist(), arrays["expressions_mm"].astype("f4"), strict=True)
        ),
        eyeballs=tuple(arrays["eyeballs"]),
        hair=tuple(
            Hair(arrays[f"hair{number}.vertices_mm"], *mesh(f"hair{number}"), texture, anchors(f"hair{number}"))
            for number, texture in enumerate(paths("hair_textures"))
        ),
    )
