"""Each head's points in the library, as a MeshLab file that the user may correct."""

import hashlib
from pathlib import Path

from mv3dclm.files import replacing
from mv3dclm.geometry.arrays import Floats
from mv3dclm.importing.point_files import read_numbers


def points_path(library: Path, name: str) -> Path:
    return library / "points" / f"{name}.pp"


def is_corrected(path: Path) -> bool:
    """Whether the file is there and its points are not those that `write_points` sealed."""
    return path.exists() and _seal(read_numbers(path)) not in path.read_text("utf-8", "replace")


def write_points(path: Path, points: Floats) -> None:
    """Save (n, 3) points in the scan's coordinates, unless the user has corrected the file."""
    if is_corrected(path):
        return
    rows = (
        f' <point name="{n}" x="{x!r}" y="{y!r}" z="{z!r}" active="1"/>' for n, (x, y, z) in enumerate(points.tolist())
    )
    lines = ["<!DOCTYPE PickedPoints>", "<PickedPoints>", f" <!-- {_seal(points)} -->", *rows, "</PickedPoints>\n"]
    with replacing(path) as scratch:
        scratch.write_text("\n".join(lines), "utf-8")


def _seal(points: Floats) -> str:
    return f"Checksum of the points as imported: {hashlib.sha256(points.astype('<f8').tobytes()).hexdigest()[:16]}"
