"""Scans for the tests: the starter head, written in each format by writers that share nothing with the readers."""

import json
import struct
from dataclasses import dataclass, replace
from functools import cache
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image

from mv3dclm.heads.head import Head, Part
from mv3dclm.heads.library import Library, read_texture
from mv3dclm.importing.starter import starter_head


@dataclass(frozen=True)
class Model:
    vertices: np.ndarray
    triangles: np.ndarray
    corner_uv: np.ndarray
    texture: np.ndarray
    points: np.ndarray

    def moved(self, rotation=None, scale=1.0, shift=0.0):
        matrix = scale * (np.eye(3) if rotation is None else rotation)
        return replace(self, vertices=self.vertices @ matrix.T + shift, points=self.points @ matrix.T + shift)

    def inside_out(self):
        return replace(self, triangles=self.triangles[:, ::-1], corner_uv=self.corner_uv[:, ::-1])

    def vertex_colours(self):
        colours = np.zeros((len(self.vertices), 3), np.uint8)
        x, y = (
            ((self.corner_uv * (1, -1) + (0, 1)) * np.subtract(self.texture.shape[1::-1], 1))
            .round()
            .astype(int)
            .transpose(2, 0, 1)
        )
        colours[self.triangles] = self.texture[y, x]
        return colours

    def subdivided(self):
        """Four times the triangles, each with vertices of its own."""
        quarters = np.array([[0, 3, 5], [3, 1, 4], [5, 4, 2], [3, 4, 5]])

        def split(corners):
            six = np.concatenate([corners, (corners + np.roll(corners, -1, axis=1)) / 2], axis=1)
            return six[:, quarters].reshape(-1, 3, corners.shape[2])

        vertices = split(self.vertices[self.triangles]).reshape(-1, 3)
        triangles = np.arange(len(vertices)).reshape(-1, 3)
        return replace(self, vertices=vertices, triangles=triangles, corner_uv=split(self.corner_uv))


@cache
def model(side_px: int = 256) -> Model:
    """The starter head's skin, in the head's frame."""
    head = starter_head()
    skin = next(surface for surface in head.surfaces if surface.part == Part.SKIN)
    texture = np.array(Image.fromarray(read_texture(skin.textures[2])[..., :3]).resize((side_px, side_px)))
    vertices = head.vertices_mm.astype(float)
    return Model(vertices, skin.triangles, skin.corner_uv.astype(float), texture, head.landmarks.on(vertices))


def rows(prefix: str, values) -> str:
    return "".join(f"{prefix}{' '.join(map(str, row))}\n" for row in np.asarray(values).tolist())


def write_points(mesh: Path, values) -> Path:
    mesh.parent.mkdir(parents=True, exist_ok=True)
    mesh.with_suffix(".txt").write_text(rows("", values))
    return mesh


def write_obj(path: Path, scan: Model) -> Path:
    write_points(path, scan.points)
    corners = [[f"{v + 1}/{3 * t + c + 1}" for c, v in enumerate(row)] for t, row in enumerate(scan.triangles.tolist())]
    text = (
        rows("v ", scan.vertices) + rows("vt ", scan.corner_uv.reshape(-1, 2)) + "usemtl skin\n" + rows("f ", corners)
    )
    path.write_text(f"mtllib {path.stem}.mtl\n{text}", "utf-8")
    path.with_suffix(".mtl").write_text(f"newmtl skin\nKd 0.5 0.5 0.5\nmap_Kd {path.stem} skin.png\n", "utf-8")
    Image.fromarray(scan.texture).save(path.with_name(f"{path.stem} skin.png"))
    return path


def ply_bytes(vertices, polygons, colours, encoding="binary_little_endian") -> bytes:
    header = (
        f"ply\nformat {encoding} 1.0\nelement vertex {len(vertices)}\n"
        + "".join(f"property double {axis}\n" for axis in "xyz")
        + "".join(f"property uchar {name}\n" for name in ("red", "green", "blue"))
        + f"element face {len(polygons)}\nproperty list ushort int vertex_indices\nproperty char flag\nend_header\n"
    )
    table = [("3d3B", (*place, *colour)) for place, colour in zip(vertices.tolist(), colours.tolist(), strict=True)]
    table += [(f"H{len(polygon)}ib", (len(polygon), *polygon, -1)) for polygon in polygons]
    if encoding == "ascii":
        return (header + "".join(" ".join(map(str, row)) + "\n" for _, row in table)).encode()
    order = "<" if "little" in encoding else ">"
    return header.encode() + b"".join(struct.pack(order + layout, *row) for layout, row in table)


def write_ply(path: Path, scan: Model) -> Path:
    write_points(path, scan.points)
    path.write_bytes(ply_bytes(scan.vertices, scan.triangles.tolist(), scan.vertex_colours()))
    return path


class Glb:
    def __init__(self):
        self.data = b""
        self.document = {"asset": {"version": "2.0"}, "bufferViews": [], "accessors": [], "nodes": [{"mesh": 0}]}

    def view(self, data: bytes, **more) -> int:
        self.document["bufferViews"].append({"buffer": 0, "byteOffset": len(self.data), "byteLength": len(data)} | more)
        self.data += data + bytes(-len(data) % 4)
        return len(self.document["bufferViews"]) - 1

    def array(self, values, dtype="<f4", padding=0, **more) -> int:
        values = np.asarray(values, dtype)
        stored = np.pad(values, ((0, 0), (0, padding)))
        view = self.view(stored.tobytes(), **({"byteStride": stored[0].nbytes} if padding else {}))
        kind = {1: "SCALAR", 16: "MAT4"}.get(values.shape[1], f"VEC{values.shape[1]}")
        component = {"<f4": 5126, "<u4": 5125, "<u2": 5123, "u1": 5121}[dtype]
        accessor = {"bufferView": view, "count": len(values), "type": kind, "componentType": component}
        self.document["accessors"].append(accessor | more)
        return len(self.document["accessors"]) - 1

    def material(self, texture, **more) -> int:
        png, number = BytesIO(), len(self.document.setdefault("materials", []))
        Image.fromarray(texture).save(png, "PNG")
        self.document.setdefault("images", []).append({"bufferView": self.view(png.getvalue())})
        self.document.setdefault("textures", []).append({"source": number})
        self.document["materials"].append({"pbrMetallicRoughness": {"baseColorTexture": {"index": number}}} | more)
        return number

    def bytes(self) -> bytes:
        text = json.dumps(self.document | {"buffers": [{"byteLength": len(self.data)}]}).encode()
        text += b" " * (-len(text) % 4)
        head = struct.pack("<4s3I4s", b"glTF", 2, 28 + len(text) + len(self.data), len(text), b"JSON")
        return head + text + struct.pack("<I4s", len(self.data), b"BIN\0") + self.data


def write_glb(path: Path, scan: Model, morphs=None, materials=1) -> Path:
    """Every triangle has vertices of its own. Each material gets a slice of the head, from left to right."""
    write_points(path, scan.points)
    glb, morphs, primitives = Glb(), morphs or {}, []
    for chosen in np.array_split(np.argsort(scan.vertices[scan.triangles[:, 0], 0]), materials):
        corners, uv = scan.triangles[chosen].ravel(), scan.corner_uv[chosen].reshape(-1, 2) * (1, -1) + (0, 1)
        attributes = {"POSITION": glb.array(scan.vertices[corners]), "TEXCOORD_0": glb.array(uv)}
        targets = [{"POSITION": glb.array(offsets[corners])} for offsets in morphs.values()]
        primitives.append({"attributes": attributes, "targets": targets, "material": glb.material(scan.texture)})
    glb.document["meshes"] = [{"primitives": primitives, "extras": {"targetNames": list(morphs)}}]
    path.write_bytes(glb.bytes())
    return path


def heads_in(folder: Path) -> dict[str, Head]:
    library = Library.open(folder)
    return {entry.name: library.load(entry) for entry in library.index.heads}


def landmarks_mm(head: Head) -> np.ndarray:
    return head.landmarks.on(head.vertices_mm)
