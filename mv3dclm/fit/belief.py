"""What is believed about a head before the local model looks at it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mv3dclm.fit.networks import Guess
from mv3dclm.fit.projection import RIGID
from mv3dclm.fit.rlms import Prior
from mv3dclm.fit.sight import Sight
from mv3dclm.geometry.arrays import Floats, kernel
from mv3dclm.geometry.shape import Fit

ANCHOR_WEIGHT = 0.1
"""The network's errors at neighbouring points are much the same error, so each point counts for a share of one."""
TURN_PRECISION = 1 / 0.035**2
_DAMPING = np.array([1.0, 1.0, 1.0, 1e-4, 1e-4, 1e-7])  # Only so that a head with no visible point stays put.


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
        step = np.concatenate((np.zeros(RIGID), self.shape - seen.shape))
        precisions = np.concatenate((_DAMPING, self.shape_precisions))
        if (guess := self.guess) is None:
            return Prior(np.zeros((point_count, 2)), np.zeros((point_count, 2)), step, precisions)
        step[:3] = _small_turn(seen.pose.rotation, sight.rotation.T @ guess.rotation)
        precisions[:3] = TURN_PRECISION
        return Prior(sight.places_mm(guess.rays), ANCHOR_WEIGHT * guess.precisions, step, precisions)


@kernel
def _small_turn(start: Floats, end: Floats) -> tuple[float, float, float]:
    """The axis, times the angle's sine, of the turn from one rotation to the other."""
    x = y = z = 0.0
    for axis in range(3):
        x += start[1, axis] * end[2, axis] - start[2, axis] * end[1, axis]
        y += start[2, axis] * end[0, axis] - start[0, axis] * end[2, axis]
        z += start[0, axis] * end[1, axis] - start[1, axis] * end[0, axis]
    return x / 2, y / 2, z / 2
