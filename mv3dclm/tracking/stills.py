"""Fitting every face in still pictures."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple, Unpack

from mv3dclm.errors import InputError
from mv3dclm.fit.sight import Picture
from mv3dclm.fit.still import find_faces
from mv3dclm.geometry.arrays import Pixels
from mv3dclm.geometry.camera import Camera
from mv3dclm.geometry.face import Face
from mv3dclm.media.frames import as_grey
from mv3dclm.media.overlay import draw_faces
from mv3dclm.media.paths import check_apart, check_input, short_names
from mv3dclm.media.pictures import picture_files, read_picture, write_picture
from mv3dclm.media.table import TableWriter
from mv3dclm.tracking.images import checked_pixels
from mv3dclm.tracking.interrupts import uninterrupted
from mv3dclm.tracking.settings import FitOptions, Settings
from mv3dclm.tracking.summary import Report, quiet
from mv3dclm.workers import Progress, run_tasks, silent

_NO_CAMERA = Camera.for_still(1, 1)
_ASSUMED_CAMERA = f"assumed a focal length of {_NO_CAMERA.focal_px[0]:g} times the longer side (see --camera and --fov)"


@uninterrupted()
def detect(image: Pixels, **options: Unpack[FitOptions]) -> list[Face]:
    """Every face in a still, numbered from left to right. `image` is uint8, RGB (h, w, 3) or grey (h, w)."""
    return _detect(checked_pixels(image), Settings(**options))[0]


def _detect(pixels: Pixels, settings: Settings) -> tuple[list[Face], Camera]:
    fitter, camera = settings.shared_fitter(), settings.camera_for(pixels.shape[1], pixels.shape[0], Camera.for_still)
    found = find_faces(fitter, Picture(pixels, camera), settings.threshold, settings.min_face_px)
    found.sort(key=lambda each: each.fit.pose.translation_mm[0] / each.fit.pose.translation_mm[2])
    return [fitter.face(each, camera, id_, settings.jaw) for id_, each in enumerate(found)], camera


@dataclass(slots=True)
class StillsSummary:
    pictures: int
    assumes_camera: bool
    pictures_with_faces: int = 0
    faces: int = 0
    failures: list[InputError] = field(default_factory=list)

    def __str__(self) -> str:
        failed = f"; {len(self.failures)} failed" if self.failures else ""
        assumed = f"; {_ASSUMED_CAMERA}" if self.assumes_camera else ""
        return f"Faces: {self.faces}, in {self.pictures_with_faces} of {self.pictures} pictures{failed}{assumed}"


class _Task(NamedTuple):
    number: int
    picture: Path
    overlay: Path | None


type _Outcome = tuple[list[Face], Camera] | InputError


def detect_files(
    pictures: Iterable[Path | str] | Path | str,
    output: Path | str,
    *,
    overlays: Path | str | None = None,
    columns: Sequence[str] | None = None,
    workers: int = 1,
    scheduler: str | None = None,
    progress: Progress = silent,
    report: Report = quiet,
    **options: Unpack[FitOptions],
) -> StillsSummary:
    """Write one table for pictures and folders of them, and into the folder `overlays` each picture with its fits.

    A picture that cannot be read gets a failed row, and goes to `report` and into the summary.
    """
    settings, files = Settings(**options), _files([pictures] if isinstance(pictures, Path | str) else pictures)
    names, model = short_names(files), settings.shared_fitter().model
    drawn = [Path(overlays) / f"{name}.jpg" for name in names] if overlays else []
    check_apart(files + settings.files, [Path(output), *drawn])
    tasks = (_Task(number, file, drawn[number] if drawn else None) for number, file in enumerate(files))
    summary, held = StillsSummary(len(files), settings.assumes_camera), list[tuple[str, list[Face], Camera]]()
    with (
        TableWriter(output, model.scheme, model.shape.mode_count, stills=True, columns=columns) as table,
        closing(run_tasks(partial(_fit_file, settings), tasks, workers=workers, scheduler=scheduler)) as outcomes,
    ):
        for done, (name, outcome) in enumerate(zip(names, _in_order(outcomes), strict=True), 1):
            if isinstance(outcome, InputError):
                summary.failures.append(outcome)
                if len(summary.failures) == len(files):  # With nothing new, an earlier table stays.
                    raise outcome
                report(outcome)
                outcome = [], _NO_CAMERA
            held.append((name, *outcome))
            summary.faces += len(outcome[0])
            summary.pictures_with_faces += bool(outcome[0])
            while held and len(summary.failures) < done:
                with uninterrupted():
                    table.write_still(*held.pop(0))
            progress("Pictures", done, len(files))
    return summary


def _files(named: Iterable[Path | str]) -> list[Path]:
    files: list[Path] = []
    for path in map(Path, named):
        if not path.exists():
            check_input(path)
        if not (found := picture_files(path) if path.is_dir() else [path]):
            raise InputError(f"{path}: the folder holds no pictures")
        files += found
    return list(dict.fromkeys(files))


@uninterrupted()
def _fit_file(settings: Settings, task: _Task) -> tuple[int, _Outcome]:
    try:
        pixels = read_picture(task.picture, colour=task.overlay is not None)
    except InputError as error:
        return task.number, error
    try:
        faces, camera = _detect(as_grey(pixels), settings)
    except InputError as error:  # The calibration is for pictures of another shape.
        return task.number, InputError(f"{task.picture}: {error}")
    if task.overlay:
        draw_faces(pixels, faces, settings.shared_fitter().model.scheme, camera)
        write_picture(task.overlay, pixels)
    return task.number, (faces, camera)


def _in_order(numbered: Iterable[tuple[int, _Outcome]]) -> Iterator[_Outcome]:
    early, due = dict[int, _Outcome](), 0
    for number, outcome in numbered:
        early[number] = outcome
        while due in early:
            yield early.pop(due)
            due += 1
