"""The container of glTF 2.0: its document, buffers, accessors and pictures."""

import base64
import json
import struct
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from mv3dclm.errors import InputError
from mv3dclm.geometry.arrays import Pixels
from mv3dclm.importing import limits
from mv3dclm.importing.formats.looks import decode_texture, find_beside

type Json = dict[str, Any]

_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
_COMPRESSIONS = ("draco", "meshopt", "basisu")


class GltfFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        data = limits.read_limited(path, limits.MESH_BYTES)
        binary = memoryview(b"")
        if data.startswith(b"glTF"):
            _, total, length = struct.unpack_from("<3I", data, 4)
            if total > len(data):
                raise InputError(f"{path}: the file is cut short")
            data, binary = data[20 : 20 + length], memoryview(data)[28 + length :]
        self.document: Json = json.loads(data)
        if not str(self.document["asset"]["version"]).startswith("2"):
            raise InputError(f"{path}: only version 2 of glTF is read")
        for extension in self.document.get("extensionsRequired", []):
            if any(word in extension for word in _COMPRESSIONS):
                raise InputError(f"{path}: is compressed with {extension}; export it without compression")
        buffers = self.document.get("buffers", [])
        self._buffers = [memoryview(self._linked(each["uri"])) if "uri" in each else binary for each in buffers]
        self._pictures: dict[int, Pixels] = {}

    def array(self, number: int) -> np.ndarray:
        """An accessor's (count, width) values."""
        accessor = self.document["accessors"][number]
        shape, kind = (accessor["count"], _WIDTHS[accessor["type"]]), accessor["componentType"]
        limits.check_limit(self.path, shape[0] * shape[1], 4 * limits.VERTICES, "values in one array")
        values = self._values(accessor, shape, kind) if "bufferView" in accessor else np.zeros(shape, _COMPONENTS[kind])
        if sparse := accessor.get("sparse"):
            rows = self._values(sparse["indices"], (sparse["count"], 1), sparse["indices"]["componentType"])
            values[rows[:, 0]] = self._values(sparse["values"], (sparse["count"], shape[1]), kind)
        return np.maximum(values / np.iinfo(values.dtype).max, -1) if accessor.get("normalized") else values

    def picture(self, texture_number: int) -> Pixels:
        """A texture's RGBA pixels."""
        texture = self.document["textures"][texture_number]
        number = texture.get("extensions", {}).get("EXT_texture_webp", texture)["source"]
        if number not in self._pictures:
            image = self.document["images"][number]
            data = self._linked(image["uri"]) if "uri" in image else bytes(self._view(image["bufferView"]))
            self._pictures[number] = decode_texture(f"{self.path}: picture {number}", data, "RGBA")
        return self._pictures[number]

    def _linked(self, uri: str) -> bytes:
        if uri.startswith("data:"):
            return base64.b64decode(uri.partition(",")[2])
        if (path := find_beside(self.path, unquote(uri))) is None:
            raise InputError(f"{self.path}: its file {unquote(uri)} is missing; put that file beside the mesh")
        return limits.read_limited(path, limits.MESH_BYTES)

    def _view(self, number: int) -> memoryview:
        view = self.document["bufferViews"][number]
        return self._buffers[view["buffer"]][view.get("byteOffset", 0) :][: view["byteLength"]]

    def _values(self, place: Json, shape: tuple[int, int], kind: int) -> np.ndarray:
        dtype = np.dtype(_COMPONENTS[kind])
        stride = self.document["bufferViews"][place["bufferView"]].get("byteStride") or shape[1] * dtype.itemsize
        view, offset = self._view(place["bufferView"]), place.get("byteOffset", 0)
        if min(offset, stride) < 0 or offset + (shape[0] - 1) * stride + shape[1] * dtype.itemsize > len(view):
            raise InputError(f"{self.path}: an array runs past the end of its buffer")
        return np.ndarray(shape, dtype, view, offset, (stride, dtype.itemsize)).copy()
