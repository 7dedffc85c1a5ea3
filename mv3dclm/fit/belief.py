"""What is believed about a head before the local model looks at it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mv3dclm.fit.networks import Guess
from mv3dclm.fit.projection import RIGID
from mv3dclm.fit.rlms import Prior
from mv3dclm.fit.sight import Sight
from mv3dclm.geometry.arrays import Floats, kernel
from mv3dclm.geometry.pose import product
from mv3dclm.geometry.shape import Fit

TURN_PRECISION = 1 / 0.035**2
_DAMPING = (1.0, 1.0, 1.0, 1e-4, 1e-4, 1e-7)  # Only so that a head with no visible point stays put.


@dataclass(frozen=True, slots=True, eq=False)
class Belief:
    shape: Floats
    """The likeliest weights of the modes."""
    shape_precisions: Floats
    """The paper's Λ⁻¹, in units of each mode's variance among all people."""
    guess: Guess | None = None

    @classmethod
    def of_anyone(cls, mode_count: int) -> Self:
        return cls(np.zeros(mode_count), np.ones(mode_count))

    def with_guess(self, guess: Guess | None) -> Belief:
        return Belief(self.shape, self.shape_precisions, guess)

    def prior(self, sight: Sight, seen: Fit, point_count: int) -> Prior:
        """For steps from `seen`, a fit in the sight's frame."""
        step, precisions = _towards(self.shape, self.shape_precisions, seen.shape)
        if (guess := self.guess) is None:
            return Prior(np.zeros((point_count, 2)), np.zeros((point_count, 2)), step, precisions)
        _turn_towards(product(sight.rotation, guess.rotation, True), seen.pose.rotation, step, precisions)
        return Prior(sight.places_mm(guess.rays), guess.precisions, step, precisions)


@kernel
def _towards(shape: Floats, shape_precisions: Floats, present_shape: Floats) -> tuple[Floats, Floats]:
    step, precisions = np.zeros(RIGID + len(shape)), np.zeros(RIGID + len(shape))
    for parameter in range(RIGID):
        precisions[parameter] = _DAMPING[parameter]
    for mode in range(len(shape)):
        step[RIGID + mode], precisions[RIGID + mode] = shape[mode] - present_shape[mode], shape_precisions[mode]
    return step, precisions


@kernel
def _turn_towards(end: Floats, start: Floats, step: Floats, precisions: Floats) -> None:
    """The axis, times the angle's sine, of the turn from one rotation to the other."""
    for axis in range(3):
        a, b = (axis + 1) % 3, (axis + 2) % 3
        for own in range(3):
            step[axis] += (start[a, own] * end[b, own] - start[b, own] * end[a, own]) / 2
        precisions[axis] = TURN_PRECISION
