"""Running methods side by side: the same frames, the same starts, and after the start nothing but the local model."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import batched
from typing import NamedTuple

from mv3dclm.fit.belief import Belief
from mv3dclm.fit.clm import Effort, Refined, Refiner
from mv3dclm.fit.fitter import is_sane
from mv3dclm.fit.projection import Projector
from mv3dclm.fit.search import Search
from mv3dclm.fit.sight import Picture
from mv3dclm.geometry.face import Jaw
from mv3dclm.geometry.shape import Fit
from mv3dclm.geometry.views import select_view, view_angles
from mv3dclm.model.values import Model
from mv3dclm.studies.material import Label, Material, Shot
from mv3dclm.studies.metrics import Errors, Found
from mv3dclm.studies.starts import Start
from mv3dclm.workers import Progress, silent

_TURN_FRAMES = 16  # Each method runs so many in a row, so that it is timed with its own values in the caches.


class Race(NamedTuple):
    errors: dict[str, Errors]
    starts: list[tuple[Label, Fit]]


def stay(picture: Picture, start: Fit, view: int, belief: Belief, effort: Effort, /) -> Refined:
    """The `Refiner` that shows what the start is worth."""
    return Refined(start)


@dataclass(slots=True)
class _Runner:
    refiner: Refiner
    projector: Projector
    effort: Effort
    jaw: Jaw
    fit: Fit | None = None
    """None once the head has left the space in front of the camera, after which it stays lost."""
    view: int | None = None

    def run(self, shot: Shot, start: Fit | None) -> Found:
        if start is not None:
            self.fit, self.view = start, None
        if self.fit is None:
            return Found(None, None, math.nan)
        belief, evaluations, start_s = Belief.of_anyone(len(self.fit.shape)), self._evaluations(), time.process_time()
        self.view = select_view(view_angles(self.fit.pose), self.view)
        fit = self.refiner(Picture(shot.grey, shot.camera), self.fit, self.view, belief, self.effort).fit
        costs = 1000 * (time.process_time() - start_s), self._evaluations() - evaluations
        self.fit = fit if is_sane(fit.pose) else None
        if self.fit is None:
            return Found(None, None, *costs)
        fixed_mm, sliding_mm = self.projector.points_head_mm(fit)
        points_px = shot.camera.project(fit.pose.apply(sliding_mm if self.jaw == "outline" else fixed_mm))
        return Found(points_px, fit.pose.rotation, *costs)

    def _evaluations(self) -> float:
        return self.refiner.evaluations if isinstance(self.refiner, Search) else math.nan


def race(
    model: Model,
    material: Material,
    methods: Mapping[str, Refiner],
    start: Start,
    title: str = "",
    progress: Progress = silent,
    effort: Effort | None = None,
) -> Race:
    """On video, only a clip's first frame gets a start. Each later frame begins at the method's own last fit."""
    projector = Projector(model.shape, model.scheme)
    effort = effort or (Effort.ALONE if material.is_video else Effort.THOROUGH)
    runners = {name: _Runner(refiner, projector, effort, material.jaw) for name, refiner in methods.items()}
    outcomes: dict[str, list[tuple[Label, Found]]] = {name: [] for name in methods}
    starts: list[tuple[Label, Fit]] = []
    for turn, shots in enumerate(batched(material.shots(), _TURN_FRAMES, strict=False)):
        given: list[Fit | None] = []
        for shot in shots:
            goes_on = material.is_video and bool(starts) and starts[-1][0].file == shot.label.file
            if not goes_on:
                starts.append((shot.label, start(shot)))
            given.append(None if goes_on else starts[-1][1])
        for name, runner in runners.items():
            if not turn:
                runner.run(shots[0], given[0])  # So that compiling is not timed.
            outcomes[name] += ((shot.label, runner.run(shot, fit)) for shot, fit in zip(shots, given, strict=True))
        progress(title, turn * _TURN_FRAMES + len(shots), material.count)
    return Race({name: Errors.of(model.scheme, each) for name, each in outcomes.items()}, starts)
