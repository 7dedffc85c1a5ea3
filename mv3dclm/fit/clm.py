"""The constrained local model: patch experts, and mean-shift from coarse to fine."""

import math
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple, Protocol

from mv3dclm.fit.belief import Belief
from mv3dclm.fit.experts import Experts
from mv3dclm.fit.projection import RIGID, Projector, moved
from mv3dclm.fit.rlms import rlms_step
from mv3dclm.fit.sight import Picture, Sight
from mv3dclm.geometry.arrays import Floats, kernel
from mv3dclm.geometry.shape import Fit
from mv3dclm.geometry.views import view_angles
from mv3dclm.model.values import WINDOW_PX, BankName, Model

OUTLIER_DENSITY = 0.001
_EVIDENCE_SCALE = 1
_FROZEN = 1e6


class Effort(Enum):
    """How far off the start may be, and how much time there is."""

    GUIDED = auto()
    """A frame of video, which the start network has seen."""
    ALONE = auto()
    """A frame of video, from the last frame's fit alone."""
    THOROUGH = auto()
    """A still."""


class Refined(NamedTuple):
    fit: Fit
    evidence: float | None = None
    """`Clm.evidence`, if it came as a by-product."""


class Refiner(Protocol):
    def __call__(self, picture: Picture, start: Fit, view: int, belief: Belief, effort: Effort, /) -> Refined:
        """Fit the head that is near `start`, with what the model knows of this view."""


class Pass(NamedTuple):
    scale: int
    window_px: int
    sigma_px: float
    """Of the Gaussian that smooths the response maps: the root of the paper's ρ."""
    iterations: int
    weight: float
    """The paper's w."""
    is_rigid: bool = False


PASSES = {
    Effort.GUIDED: (Pass(1, 7, 0.8, 4, 2.5), Pass(2, 7, 0.75, 6, 2.5)),
    Effort.ALONE: (Pass(0, 11, 1.5, 6, 1.0, is_rigid=True), Pass(1, 11, 1.1, 6, 1.5), Pass(2, 9, 0.9, 6, 1.5)),
    Effort.THOROUGH: (Pass(0, 11, 1.0, 6, 2.5), Pass(1, 11, 0.8, 8, 2.5), Pass(2, 11, 0.75, 10, 2.5)),
}
CALM_PASSES = PASSES[Effort.GUIDED][-1:]
GUESSED_STILL_PASSES = tuple(each._replace(window_px=7) for each in PASSES[Effort.THOROUGH])
"""With the start network's points to lean on, wider windows find nothing more."""


@dataclass(frozen=True, slots=True)
class ClmSettings:
    bank: BankName = "default"
    is_uniform: bool = False
    """Plain RLMS: all visible points weigh the same."""


@kernel
def _evidence(weights: Floats, densities: Floats) -> float:
    """The mean log-ratio of the responses' density at the fit to that of a flat response; -2 is the least."""
    summed, weight = -2e-3, 1e-3
    for point in range(len(weights)):
        summed += weights[point] * math.log(densities[point] * WINDOW_PX**2 + math.exp(-2.0))
        weight += weights[point]
    return summed / weight


class Clm:
    def __init__(self, model: Model, settings: ClmSettings) -> None:
        self._model, self._settings = model, settings
        self._projector = Projector(model.shape, model.scheme)
        self.experts = Experts(model.banks[settings.bank], model.scheme)
        # Only experts that were taught a point's absence can tell an outlier.
        self._knows_absence = model.banks[settings.bank].objective == "softmax"

    def __call__(self, picture: Picture, start: Fit, view: int, belief: Belief, effort: Effort, /) -> Refined:
        is_guessed_still = effort is Effort.THOROUGH and belief.guess is not None
        return self.run(picture, start, view, belief, GUESSED_STILL_PASSES if is_guessed_still else PASSES[effort])

    def evidence(self, picture: Picture, fit: Fit, view: int) -> float:
        """How well the experts like a fit. Above 0, they find the points where it puts them."""
        passes = (Pass(_EVIDENCE_SCALE, 7, 0.9, 1, 1.0),)
        return self.run(picture, fit, view, Belief.of_anyone(len(fit.shape)), passes).evidence or 0.0

    def run(self, picture: Picture, start: Fit, view: int, belief: Belief, passes: tuple[Pass, ...]) -> Refined:
        sight, is_uniform = Sight.of(start.pose), self._settings.is_uniform
        seen, visible, evidence = sight.seen(start), None, None
        outlier_density = OUTLIER_DENSITY if self._knows_absence and not is_uniform else 1e-30
        for scale, window_px, sigma_px, iterations, weight, is_rigid in passes:
            places_mm, jacobian = self._projector.linearise(seen, sight.distance_mm)
            if visible is None:
                in_picture = picture.shows(sight.points_camera_mm(places_mm))
                visible = self._model.visibility.at(view_angles(start.pose)) * in_picture
            prior = belief.prior(sight, seen, len(places_mm))
            if is_rigid:
                prior.step[RIGID:], prior.step_precisions[RIGID:] = 0, _FROZEN
            responses = self.experts.respond(
                picture, sight, view, scale, places_mm, visible, window_px=window_px, uniform=is_uniform
            )
            responses.weights[:] *= weight
            step, densities = rlms_step(places_mm, jacobian, prior, responses, sigma_px, iterations, outlier_density)
            seen = moved(seen, step)
            if scale == _EVIDENCE_SCALE and self._knows_absence:
                evidence = _evidence(responses.weights, densities)
        return Refined(sight.in_camera(seen), evidence)
