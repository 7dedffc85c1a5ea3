"""Reading MakeHuman's base mesh and targets, in millimetres, with y down and z towards the back."""

import gzip
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
from scipy.spatial.transform import Rotation

from mv3dclm.geometry.arrays import Floats, Ints

_FACE_UNITS = "faceunits01/targets/faceunits"
_SCALE = 1.08  # MakeHuman's average head is small; this puts the outer eye corners 90 mm apart.
_PITCH_DEG = -3.0  # Makes the landmarks level with those of ICT-FaceKit, so that zero rotation means the same.
# The files hold decimetres, with y up and the face towards +z.
_HEAD_FROM_FILE = Rotation.from_euler("x", _PITCH_DEG, degrees=True).as_matrix() * [100, -100, -100] * _SCALE


@dataclass(frozen=True, slots=True, eq=False)
class MakeHuman:
    folder: Path
    vertices_mm: Floats
    """(v, 3): the body and its helpers."""
    quads: dict[str, Ints]
    """(q, 4) vertex numbers of each group."""
    quad_uv: dict[str, Floats]
    """(q, 4, 2)"""
    mirror: Ints
    """(v,), the vertex on the other side."""

    @classmethod
    def read(cls, folder: Path) -> Self:
        vertices, uv, corners, group = [], [], defaultdict(list), ""
        for line in (folder / "mpfb2/3dobjs/base.obj").read_text(encoding="utf-8").splitlines():
            match line.split():
                case ["v", *values]:
                    vertices.append(values)
                case ["vt", *values]:
                    uv.append(values)
                case ["g", name]:
                    group = name
                case ["f", *values]:
                    corners[group].append([value.split("/")[:2] for value in values])
        numbers = {name: np.array(quads, int) - 1 for name, quads in corners.items()}
        all_uv = np.array(uv, float)
        return cls(
            folder,
            np.array(vertices, float) @ _HEAD_FROM_FILE.T,
            {name: quads[..., 0] for name, quads in numbers.items()},
            {name: all_uv[quads[..., 1]] for name, quads in numbers.items()},
            np.loadtxt(folder / "mpfb2/mesh_metadata/hm08.mirror", int, usecols=1),
        )

    def group(self, name: str) -> Ints:
        """The numbers of a group's vertices."""
        return np.unique(self.quads[name])

    def symmetric(self, vectors_mm: Floats) -> Floats:
        """The mean of (v, 3) positions or offsets and their mirror image."""
        return (vectors_mm + vectors_mm[self.mirror] * [-1, 1, 1]) / 2

    def target_names(self, pattern: str) -> list[str]:
        root = self.folder / "mpfb2/targets"
        paths = root.glob(f"{pattern}.target.gz")
        return sorted(path.relative_to(root).as_posix().removesuffix(".target.gz") for path in paths)

    def target_mm(self, name: str) -> Floats:
        """The (v, 3) offsets of a shape target such as `nose/nose-hump-incr`."""
        return _offsets_mm(self.folder / f"mpfb2/targets/{name}.target.gz", len(self.vertices_mm))

    def face_unit_names(self) -> list[str]:
        """ARKit's names."""
        return sorted(path.stem for path in (self.folder / _FACE_UNITS).glob("*.target"))

    def face_unit_mm(self, name: str) -> Floats:
        return _offsets_mm(self.folder / _FACE_UNITS / f"{name}.target", len(self.vertices_mm))


@cache
def _offsets_mm(path: Path, vertex_count: int) -> Floats:
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    rows = np.array([line.split() for line in data.splitlines() if line[:1].isdigit()], float).reshape(-1, 4)
    offsets_mm = np.zeros((vertex_count, 3), np.float32)
    offsets_mm[rows[:, 0].astype(int)] = rows[:, 1:] @ _HEAD_FROM_FILE.T
    return offsets_mm
