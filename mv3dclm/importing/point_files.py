"""Landmark files: finding the one beside a scan, and reading it."""

import json
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import msgspec
import numpy as np

from mv3dclm.errors import InputError
from mv3dclm.geometry.arrays import Floats, Ints
from mv3dclm.heads.anchoring import at_vertices
from mv3dclm.heads.head import Anchors
from mv3dclm.importing.limits import read_limited
from mv3dclm.importing.point_table import is_barycentric, is_numbering, read_table
from mv3dclm.importing.scan import Scan

_SUFFIXES = (".pp", ".ljson", ".txt", ".csv", ".tsv", ".xyz", ".npy", ".npz")
# Menpo's two sets of names for the parts of the 68 points, in iBUG's order. Its files may list them in another.
_IBUG_LABELS = (
    ("jaw", "left_eyebrow", "right_eyebrow", "nose", "left_eye", "right_eye", "mouth"),
    ("chin", "leyebrow", "reyebrow", "nose", "leye", "reye", "mouth"),
)


@dataclass(frozen=True, slots=True, eq=False)
class Marks:
    """Landmarks on a scan."""

    source: Path
    points: Floats
    """(n, 3) in the scan's coordinates."""
    anchors: Anchors | None = None
    """Where the file names vertices or triangles, which tell apart two lips that touch."""

    def __getitem__(self, numbers: Ints | list[int]) -> Marks:
        return Marks(self.source, self.points[numbers], self.anchors[numbers] if self.anchors else None)


def file_beside(mesh: Path, endings: tuple[str, ...]) -> Path | None:
    """The first file whose name is the mesh's, then one of the endings, then a landmark file's suffix."""
    files = {path.name.casefold(): path for path in mesh.parent.iterdir()}
    names = (
        (stem + ending + suffix).casefold()
        for ending in endings
        for stem in (mesh.name, mesh.stem)
        for suffix in _SUFFIXES
    )
    return next((files[name] for name in names if name in files), None)


def read_marks(path: Path, scan: Scan, first_index: int = 0) -> Marks:
    table = read_numbers(path)

    def indices(values: Floats, count: int, what: str) -> Ints:
        wrong = values[(values != values.round()) | (values < first_index) | (values >= count + first_index)]
        if len(wrong):
            raise InputError(
                f"{path}: {wrong[0]:.12g} is not a {what} of {scan.path.name}, whose numbers run "
                f"from {first_index} to {count - 1 + first_index} (see --first-index)"
            )
        return values.astype(int) - first_index

    if table.shape[1] == 3:
        return Marks(path, table)
    if table.shape[1] == 1:
        anchors = at_vertices(indices(table[:, 0], len(scan.vertices), "vertex"))
    elif is_barycentric(table):
        weights = table[:, -3:] / table[:, -3:].sum(axis=1, keepdims=True)
        if table.shape[1] == 4:
            anchors = Anchors(scan.triangles[indices(table[:, 0], len(scan.triangles), "triangle")], weights)
        else:
            anchors = Anchors(indices(table[:, :3], len(scan.vertices), "vertex"), weights)
    else:
        raise InputError(
            f"{path}: rows of {table.shape[1]} numbers are not x y z, a vertex, "
            "or a triangle (or three vertices) and then three weights that sum to 1"
        )
    points = anchors.on(scan.vertices)
    _check_present(path, points)
    return Marks(path, points, anchors)


def read_numbers(path: Path) -> Floats:
    """The (n, k) numbers of a landmark file in any format."""
    kind = path.suffix.lower()
    if kind in {".pkl", ".pickle"}:
        raise InputError(f"{path}: a pickle can run code and is not read; save its arrays as .npz or as text")
    readers = {".pp": _picked_points, ".ljson": _ljson, ".npy": _arrays, ".npz": _arrays}
    try:
        table = readers.get(kind, read_table)(path)
    except KeyError as error:
        raise InputError(f"{path}: not a valid {kind} file ({error} is missing)") from error
    except (ValueError, TypeError, LookupError, AttributeError, SyntaxError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: not a valid {kind} file ({error})") from error
    if table.ndim != 2 or not table.size:
        raise InputError(f"{path}: holds no list of points")
    _check_present(path, table)
    return table


def _check_present(path: Path, rows: Floats) -> None:
    if absent := np.flatnonzero(~np.isfinite(rows).all(axis=1)).tolist():
        raise InputError(f"{path}: every point needs a place, but {', '.join(map(str, absent))} (from 0) has none")


def _picked_points(path: Path) -> Floats:
    points = ElementTree.fromstring(read_limited(path).lstrip()).findall("point")
    table = np.array([[float(point.attrib[axis]) for axis in "xyz"] for point in points])
    table[[point.get("active") == "0" for point in points]] = np.nan
    names = [point.get("name", "") for point in points]
    if points and all(map(str.isdecimal, names)) and is_numbering(numbers := np.array(names, float)):
        return table[np.argsort(numbers)]
    return table


def _ljson(path: Path) -> Floats:
    document = json.loads(read_limited(path))
    groups: Any = document.get("groups", {"LJSON": document})
    if isinstance(groups, list):  # Version 1.
        rows = [mark["point"] for group in groups for mark in group["landmarks"]]
        ends = np.cumsum([len(group["landmarks"]) for group in groups])
        masks: dict[str, Sequence[int]] = {
            group["label"]: range(end - len(group["landmarks"]), end) for group, end in zip(groups, ends, strict=True)
        }
    else:
        if len(groups) != 1 and "LJSON" not in groups:
            raise InputError(f"{path}: holds the groups [{', '.join(groups)}]; keep one, or name one LJSON")
        group = groups.get("LJSON") or next(iter(groups.values()))
        rows = group["landmarks"]["points"]
        labels = group.get("labels") or []
        masks = {label["label"]: msgspec.convert(label["mask"], list[int], strict=False) for label in labels}
    table = np.array(rows, float)
    if table.shape[1:] == (2,):
        raise InputError(f"{path}: holds points of a picture, but a scan needs x, y and z")
    return _in_ibug_order(table, {str(label).strip().lower(): mask for label, mask in masks.items()})


def _in_ibug_order(table: Floats, masks: Mapping[str, Sequence[int]]) -> Floats:
    """Unchanged, unless the masks are Menpo's parts of a face. A part under another name is what the others leave."""
    for labels in _IBUG_LABELS:
        rest = set(range(len(table))).difference(*(masks.get(label, ()) for label in labels))
        order = [*sorted(masks.get(label, rest)) for label in labels]
        if sorted(order) == list(range(68)) and len(table) == 68:
            return table[order]
    return table


def _arrays(path: Path) -> Floats:
    loaded = np.load(BytesIO(read_limited(path)))
    if isinstance(loaded, np.ndarray):
        return np.column_stack([loaded]).astype(float)
    return np.column_stack([loaded["lmk_face_idx"], loaded["lmk_b_coords"]]).astype(float)
