"""Reading a mesh of any format, and the checks that all share."""

import struct
from dataclasses import replace
from pathlib import Path

import numpy as np

from mv3dclm.errors import InputError
from mv3dclm.heads.head import Part
from mv3dclm.importing.formats.gltf import read_gltf
from mv3dclm.importing.formats.obj import read_obj
from mv3dclm.importing.formats.ply import read_ply
from mv3dclm.importing.scan import UNDRAWN, Scan

READERS = {".obj": read_obj, ".ply": read_ply, ".gltf": read_gltf, ".glb": read_gltf}
_FARTHEST = 1e15  # Depth cameras mark a hole with the largest number, or with one that is not finite.


def read_scan(path: Path) -> Scan:
    kind = path.suffix.lower()
    if kind not in READERS:
        raise InputError(f"{path}: not a mesh format that is read ({', '.join(READERS)})")
    try:
        with np.errstate(all="ignore"):
            return _checked(READERS[kind](path))
    except KeyError as error:
        raise InputError(f"{path}: not a valid {kind} file ({error} is missing or unknown)") from error
    except (ValueError, IndexError, TypeError, AttributeError, OverflowError, SyntaxError, struct.error) as error:
        raise InputError(f"{path}: not a valid {kind} file ({' '.join(str(error).split())})") from error


def _checked(scan: Scan) -> Scan:
    count = len(scan.vertices)
    if not len(scan.triangles):
        raise InputError(f"{scan.path}: holds no triangles" + "; mesh the point cloud first" * bool(count))
    if not 0 <= scan.triangles.min() <= scan.triangles.max() < count:
        raise InputError(f"{scan.path}: a face names a vertex that is not among the {count} in the file")
    finite = (np.abs(scan.vertices) < _FARTHEST).all(axis=1)
    scan = replace(
        scan,
        vertices=np.where(finite[:, None], scan.vertices, np.nan),
        corner_uv=np.nan_to_num(scan.corner_uv, posinf=0, neginf=0),
        material=np.where(finite[scan.triangles].all(axis=1), scan.material, UNDRAWN),
        colours=None if scan.colours is None else np.nan_to_num(scan.colours).clip(0, 1),
        morphs={name: np.nan_to_num(offsets, posinf=0, neginf=0) for name, offsets in scan.morphs.items()},
    )
    if (scan.material == UNDRAWN).all():
        raise InputError(f"{scan.path}: every triangle is transparent or has a corner that is not a finite number")
    if scan.of_part(Part.SKIN).sum() < 0.1 * (scan.material != UNDRAWN).sum():  # A name such as `eyes_shut` misled.
        return replace(scan, looks=tuple(replace(look, part=Part.SKIN) for look in scan.looks))
    return scan
