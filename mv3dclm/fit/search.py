"""The loop of the multi-view CLM: make an objective at the present fit, and take the optimiser's step, four times."""

from typing import Protocol

import numpy as np

from mv3dclm.fit.belief import Belief
from mv3dclm.fit.clm import Effort, Refined
from mv3dclm.fit.objective import Objective, Optimiser
from mv3dclm.fit.projection import Projector, moved
from mv3dclm.fit.rlms import Prior
from mv3dclm.fit.sight import Picture, Sight
from mv3dclm.geometry.arrays import Floats
from mv3dclm.geometry.shape import Fit
from mv3dclm.model.values import Model

SCALES = {Effort.GUIDED: (1, 1, 2, 2), Effort.ALONE: (0, 1, 2, 2), Effort.THOROUGH: (0, 1, 2, 2)}
"""The scale of each of a frame's four iterations."""


class Matcher(Protocol):
    def __call__(self, scale: int, places_mm: Floats, jacobian: Floats, prior: Prior, /) -> Objective | None:
        """One iteration's objective, given `Projector.linearise` of the present fit. None if no point is seen."""


class Matchers(Protocol):
    def __call__(self, picture: Picture, sight: Sight, start: Fit, view: int, places_mm: Floats, /) -> Matcher:
        """Prepare for one head in one picture."""


class Search:
    """The `Refiner` that gives an optimiser one objective after another."""

    def __init__(self, model: Model, matchers: Matchers, optimiser: Optimiser) -> None:
        self._matchers, self._optimiser, self._projector = matchers, optimiser, Projector(model.shape, model.scheme)
        self.evaluations = 0
        """Of all objectives so far."""

    def __call__(self, picture: Picture, start: Fit, view: int, belief: Belief, effort: Effort, /) -> Refined:
        sight = Sight.of(start.pose)
        seen, matcher = sight.seen(start), None
        for scale in SCALES[effort]:
            places_mm, jacobian = self._projector.linearise(seen, sight.distance_mm)
            matcher = matcher or self._matchers(picture, sight, start, view, places_mm)
            objective = matcher(scale, places_mm, jacobian, belief.prior(sight, seen, len(places_mm)))
            if objective is None:
                break
            seen = moved(seen, step := self._optimiser(objective))
            self.evaluations += objective.evaluations
            if not np.isfinite(step).all():
                break
        return Refined(sight.in_camera(seen))
