"""The `csv` layout: `truth.csv` beside `images/` or beside videos. docs/compare.md lists its columns."""

import csv
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from mv3dclm.errors import InputError
from mv3dclm.fit.finding import Disc
from mv3dclm.geometry.arrays import Floats, Pixels
from mv3dclm.geometry.camera import Camera
from mv3dclm.media.paths import check_input, explained
from mv3dclm.media.pictures import read_picture
from mv3dclm.media.sources import open_source
from mv3dclm.studies.material import Label, Material, Shot
from mv3dclm.studies.truth import Truth, Truths, check_points, placed_truth

TABLE_NAME = "truth.csv"


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class _Row:
    file: str
    frame: int | None
    person: str | None
    points_px: Floats | None
    points_3d_mm: Floats | None
    disc: Disc | None
    rotation: Floats | None
    camera: Camera | None

    def camera_of(self, grey: Pixels, assumed: Callable[[int, int], Camera]) -> Camera:
        return self.camera or assumed(*grey.shape[::-1])

    def truth(self, camera: Camera, truths: Truths) -> Truth:
        if self.points_px is not None:
            return truths(camera, self.points_px, self.rotation, self.points_3d_mm)
        assert self.disc is not None
        return placed_truth(camera, self.disc, self.rotation)


def _row(source: str, cells: dict[str, str], count: int) -> _Row:
    def numbers(*names: str) -> Floats | None:
        if names[0] not in cells:
            return None
        try:
            values = np.array([float(cells[name]) for name in names])
        except KeyError as error:
            raise InputError(f"{source}: lacks the column {error.args[0]}") from error
        except (TypeError, ValueError) as error:
            raise InputError(f"{source}: a cell from {names[0]} to {names[-1]} is not a number") from error
        if not np.isfinite(values).all():
            raise InputError(f"{source}: a cell from {names[0]} to {names[-1]} is not finite")
        return values

    def points(axes: str) -> Floats | None:
        labelled = sum(1 for name in cells if name and name.startswith("x_") and name[2:].isdecimal())
        values = numbers(*(f"{axis}_{point}" for point in range(labelled) for axis in axes)) if labelled else None
        return None if values is None else values.reshape(-1, len(axes))

    points_px, place, frame = points("xy"), numbers("face_x", "face_y", "face_size"), numbers("frame")
    angles, quaternion = numbers("pose_Rx", "pose_Ry", "pose_Rz"), numbers("qx", "qy", "qz", "qw")
    lens = numbers("fx", "fy", "cx", "cy")
    if not cells.get("file") or (points_px is None and place is None):
        wanted = "`file`, and either x_0, y_0, … or face_x, face_y and face_size"
        raise InputError(f"{source}: needs {wanted}, separated by commas")
    if (lens is not None and lens[:2].min() <= 0) or (place is not None and place[2] <= 0):
        raise InputError(f"{source}: fx, fy and face_size must be above 0")
    if quaternion is not None and not quaternion.any():
        raise InputError(f"{source}: the quaternion is zero")
    rotation = None if quaternion is None else Rotation.from_quat(quaternion).as_matrix()
    return _Row(
        file=cells["file"],
        frame=None if frame is None else round(frame[0]),
        person=cells.get("rendered_person"),
        points_px=None if points_px is None else check_points(source, points_px, count),
        points_3d_mm=points("XYZ"),
        disc=None if place is None else Disc((place[0], place[1]), place[2]),
        rotation=rotation if angles is None else Rotation.from_euler("XYZ", angles).as_matrix(),
        camera=None if lens is None else Camera((lens[0], lens[1]), (lens[2], lens[3])),
    )


def _rows(path: Path, count: int) -> list[_Row]:
    check_input(path)
    with explained(path, "read"), path.open(encoding="utf-8-sig", newline="") as file:
        table = csv.DictReader(file, skipinitialspace=True)
        try:
            rows = [_row(f"{path}, line {table.line_num}", cells, count) for cells in table]
        except (UnicodeDecodeError, csv.Error) as error:
            raise InputError(f"{path}: not a CSV table in UTF-8") from error
    if not rows:
        raise InputError(f"{path}: has no rows")
    return rows


def table_material(folder: Path, truths: Truths) -> Material:
    rows = _rows(folder / TABLE_NAME, truths.scheme.count)
    if rows[0].frame is not None:
        return _videos(folder, rows, truths)
    pictures = folder / "images" if (folder / "images").is_dir() else folder

    def shots() -> Iterator[Shot]:
        for row in rows:
            grey = read_picture(pictures / row.file, colour=False)
            camera = row.camera_of(grey, Camera.for_still)
            yield Shot(Label(row.file, 1, row.person or row.file, row.truth(camera, truths)), grey, camera)

    return Material(name=str(folder), shots=shots, count=len(rows), is_video=False, jaw=truths.jaw)


def _videos(folder: Path, rows: list[_Row], truths: Truths) -> Material:
    """Each is read from its first labelled frame to its last. Frames between with no row are tracked, not scored."""
    clips, table = defaultdict[str, dict[int, _Row]](dict), folder / TABLE_NAME
    for row in rows:
        if not row.frame or row.frame < 1 or clips[row.file].setdefault(row.frame, row) is not row:
            raise InputError(f"{table}: frame {row.frame} of {row.file} is below 1, or has two rows")

    def clip(file: str, by_frame: dict[int, _Row]) -> Iterator[Shot]:
        first, last = min(by_frame), max(by_frame)
        with open_source(folder / file, colour=False) as source:
            for frame in source:
                if frame.number >= first:
                    camera, row = by_frame[first].camera_of(frame.grey, Camera.for_video), by_frame.get(frame.number)
                    truth = row.truth(camera, truths) if row else None
                    yield Shot(Label(file, frame.number, file, truth), frame.grey, camera, frame.time_s)
                if frame.number == last:
                    return
        raise InputError(f"{folder / file}: ends before frame {last}, which {TABLE_NAME} labels")

    return Material(
        name=str(folder),
        shots=lambda: (shot for file, by_frame in clips.items() for shot in clip(file, by_frame)),
        count=sum(max(by_frame) - min(by_frame) + 1 for by_frame in clips.values()),
        is_video=True,
        jaw=truths.jaw,
    )
