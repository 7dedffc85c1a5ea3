"""Learning a person's own shape over a video, so that pose and expression need not explain it anew in each frame."""

import numpy as np

from mv3dclm.fit.belief import Belief
from mv3dclm.fit.fitter import Estimate
from mv3dclm.geometry.shape import ShapeModel
from mv3dclm.geometry.views import VIEWS_DEG

_FULL_WORTH = np.cos(np.radians(VIEWS_DEG)).prod(axis=1) ** 3
"""What each view can say of a shape: 1 from the front, an eighth in profile."""
_MOST_PRECISION = 8.0
_LEARNING_RATE, _FORGETTING_RATE = 0.05, 0.002  # For each frame.


class Identity:
    """Each view's fits are one measurement of the identity modes, however long it was seen.

    The errors of one view repeat from frame to frame, so more frames of it must not give more certainty. The belief
    therefore never hardens: a wrong start is outgrown, and a profile leaves room for what the front will show.
    """

    def __init__(self, shape: ShapeModel) -> None:
        self._count = shape.identity_count
        self._means, self._worths = np.zeros((len(VIEWS_DEG), self._count)), np.zeros(len(VIEWS_DEG))
        self.belief = Belief.of_anyone(shape.mode_count)

    def learn(self, estimate: Estimate, frames: int = 1) -> None:
        """From a fit that stands for so many frames."""
        view, rate = estimate.view, frames * _LEARNING_RATE * estimate.confidence**2
        self._worths *= 1 - frames * _FORGETTING_RATE
        gained = rate * _FULL_WORTH[view]
        self._worths[view] = worth = (1 - rate) * self._worths[view] + gained
        self._means[view] += gained / (worth + 1e-12) * (estimate.fit.shape[: self._count] - self._means[view])
        total = float(self._worths.sum())
        precision = 1 + (_MOST_PRECISION - 1) * min(total, 1.0)
        shape, precisions = self.belief.shape.copy(), self.belief.shape_precisions.copy()
        # The posterior mean of a person drawn from everyone, whose views scatter about them with this precision.
        shape[: self._count] = self._worths @ self._means * (precision / (1 + precision * total))
        precisions[: self._count] = precision
        self.belief = Belief(shape, precisions)
