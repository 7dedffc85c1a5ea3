"""Opening labelled input: a rendered set, a folder with `truth.csv`, or pictures with `.pts` files."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from mv3dclm.errors import InputError
from mv3dclm.geometry.arrays import Floats
from mv3dclm.geometry.camera import Camera
from mv3dclm.geometry.face import Jaw
from mv3dclm.media.paths import explained, files_in
from mv3dclm.media.pictures import picture_files, read_picture
from mv3dclm.model.values import Model
from mv3dclm.studies.material import Label, Material, Shot
from mv3dclm.studies.truth import Truths, check_points
from mv3dclm.studies.truth_table import TABLE_NAME, table_material
from mv3dclm.synth.dataset import MANIFEST_NAME, RenderedSet, SplitName
from mv3dclm.synth.records import record_of


def _pts_folder(folder: Path) -> Path | None:
    return next((each for each in (folder, folder / "images") if each.is_dir() and files_in(each, [".pts"])), None)


def is_labelled(path: Path) -> bool:
    return (path / MANIFEST_NAME).is_file() or (path / TABLE_NAME).is_file() or _pts_folder(path) is not None


def open_labelled(folder: Path, model: Model, jaw: Jaw = "outline", split: SplitName | None = None) -> Material:
    """`jaw` says what the labels' jaw means. A rendered set has both kinds, and is the only input with splits."""
    truths, name = Truths(model, jaw), str(folder)
    if (folder / MANIFEST_NAME).is_file():
        return rendered_material(RenderedSet(folder), name, truths, split)
    if not folder.is_dir():
        raise InputError(f"{folder}: {'is a file, not a labelled folder' if folder.exists() else 'no such folder'}")
    if split:
        raise InputError(f"{folder}: only a rendered set has splits")
    if (folder / TABLE_NAME).is_file():
        return table_material(folder, truths)
    if pictures := _pts_folder(folder):
        return _pts_material(pictures, name, truths)
    raise InputError(f"{folder}: holds no labels ({MANIFEST_NAME}, {TABLE_NAME}, or .pts files beside pictures)")


def rendered_material(rendered: RenderedSet, name: str, truths: Truths, split: SplitName | None = None) -> Material:
    scheme, sequence = rendered.manifest.scheme, rendered.manifest.job.sequence
    if scheme.count != truths.scheme.count:
        raise InputError(f"{name}: has {scheme.count} points a face, and the model {truths.scheme.count}")
    if not (indices := list(rendered.indices(split))):
        raise InputError(f"{name}: has no {split} samples. The job's [split] table chooses them.")

    def shots() -> Iterator[Shot]:
        for index in indices:
            record, (shard, row) = record_of(rendered, index, truths.jaw), rendered.locate(index)
            labels, unit = record.labels, str(record.labels.person)
            truth = truths(labels.camera, record.points_px, labels.pose.rotation, labels.points_3d_mm)
            grey = shard.decoded("picture", row, cv2.IMREAD_GRAYSCALE)
            if sequence:
                frame = index % sequence.frames
                yield Shot(Label(unit, frame + 1, unit, truth), grey, labels.camera, frame / sequence.rate_hz)
            else:
                yield Shot(Label(record.file, 1, unit, truth), grey, labels.camera)

    return Material(name=name, shots=shots, count=len(indices), is_video=sequence is not None, jaw=truths.jaw)


def _read_pts(path: Path, count: int) -> Floats:
    with explained(path, "read"):
        body = path.read_bytes().partition(b"{")[2].partition(b"}")[0]
    try:
        points_px = np.array(body.split(), float).reshape(-1, 2) - 1  # The format counts pixels from 1.
    except ValueError as error:
        raise InputError(f"{path}: must hold pairs of numbers between {{ and }}") from error
    return check_points(str(path), points_px, count)


def _pts_material(folder: Path, name: str, truths: Truths) -> Material:
    pictures, faces = {picture.stem: picture for picture in picture_files(folder)}, []
    for path in files_in(folder, [".pts"]):
        if path.stem not in pictures:
            raise InputError(f"{path}: there is no picture of that name beside it")
        faces.append((pictures[path.stem], _read_pts(path, truths.scheme.count)))

    def shots() -> Iterator[Shot]:
        for picture, points_px in faces:
            grey = read_picture(picture, colour=False)
            camera = Camera.for_still(*grey.shape[::-1])
            yield Shot(Label(picture.name, 1, picture.name, truths(camera, points_px)), grey, camera)

    return Material(name=name, shots=shots, count=len(faces), is_video=False, jaw=truths.jaw)
