"""Scoring a model as users run it: it finds the faces itself, and on video it tracks, smooths and recovers."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from itertools import groupby
from pathlib import Path

from mv3dclm.fit.methods import DEFAULT_METHOD
from mv3dclm.geometry.face import Face, Jaw
from mv3dclm.model.file import load_model
from mv3dclm.model.values import Model
from mv3dclm.studies.labelled import open_labelled
from mv3dclm.studies.material import Label, Material, Shot
from mv3dclm.studies.metrics import Errors, Found, mean, remoteness
from mv3dclm.studies.tables import frame_rows, staged, write_rows
from mv3dclm.synth.dataset import SplitName
from mv3dclm.tracking.settings import FitOptions
from mv3dclm.tracking.stills import detect
from mv3dclm.tracking.tracker import Tracker
from mv3dclm.workers import Progress, silent
lazy from mv3dclm.studies import figures


def evaluate(
    labelled: Path | str,
    output: Path | str | None = None,
    *,
    model: Model | Path | str | None = None,
    method: str = DEFAULT_METHOD,
    jaw: Jaw = "outline",
    split: SplitName | None = None,
    progress: Progress = silent,
) -> Errors:
    """Score a model on a rendered set, on the `csv` layout, or on pictures with `.pts` files.

    `jaw` says what the labels' jaw means. The folder `output` gets the tables and the curves.
    """
    model = load_model(model)
    material = open_labelled(Path(labelled), model, jaw, split)
    with ExitStack() as stack:
        folder = stack.enter_context(staged(Path(output))) if output else None
        outcomes = []
        for outcome in _outcomes(material, FitOptions(model=model, method=method, jaw=jaw)):
            outcomes.append(outcome)
            progress("Evaluating", len(outcomes), material.count)
        errors = Errors.of(model.scheme, outcomes)
        if folder:
            _write(folder, method, errors)
    return errors


def _outcomes(material: Material, options: FitOptions) -> Iterator[tuple[Label, Found]]:
    def fit(shot: Shot, tracker: Tracker | None) -> list[Face]:
        if tracker:
            return tracker.update(shot.grey, shot.time_s)
        return detect(shot.grey, **options | FitOptions(camera=shot.camera))

    def new_tracker(shot: Shot) -> Tracker | None:
        return Tracker(**options | FitOptions(camera=shot.camera)) if material.is_video else None

    first = next(material.shots())
    rehearse = partial(fit, first, new_tracker(first))
    rehearse(), rehearse()  # So that compiling is not timed.
    for _, clip in groupby(material.shots(), lambda shot: shot.label.file):
        tracker = None
        for shot in clip:
            tracker, truth = tracker or new_tracker(shot), shot.label.truth
            start_s = time.process_time()
            faces = fit(shot, tracker)
            time_ms = 1000 * (time.process_time() - start_s)
            if truth and faces:
                _, nearest = min((remoteness(face.points, truth), number) for number, face in enumerate(faces))
                yield shot.label, Found(faces[nearest].points, faces[nearest].pose.rotation, time_ms)
            else:
                yield shot.label, Found(None, None, time_ms)


def _write(folder: Path, method: str, errors: Errors) -> None:
    regions = {f"de_{name.replace(' ', '_')}": mean(values) for name, values in errors.by_region().items()}
    write_rows(folder / "summary.csv", [{"method": method, **errors.summary(), **regions}])
    write_rows(folder / "by_yaw.csv", ({"yaw_deg": band, **each} for band, each in errors.by_yaw().items()))
    write_rows(folder / "frames.csv", frame_rows(errors))
    figures.accuracy({method: errors}).savefig(folder / "errors.pdf")
