"""The CLNF paper's way into a still: fit from five orientations, and go on with the one that aligns best."""

import math
from collections.abc import Sequence

import numpy as np

from mv3dclm.fit.belief import Belief
from mv3dclm.fit.clm import Clm, Effort, Refined
from mv3dclm.fit.fitter import is_sane
from mv3dclm.fit.projection import Projector
from mv3dclm.fit.rlms import rlms_step
from mv3dclm.fit.sight import Picture, Sight
from mv3dclm.geometry.shape import Fit
from mv3dclm.geometry.views import pose_from_view, select_view, view_angles
from mv3dclm.model.values import Model

FIVE_ORIENTATIONS_DEG = ((0, 0), (30, 0), (-30, 0), (0, 30), (0, -30))
_JUDGING_SCALE, _SIGMA_PX, _LEAST_DENSITY = 1, 1.0, 1e-3


class FromAfar:
    """The `Refiner` that takes only the place, the size and the roll from its start, and tries each yaw and pitch."""

    def __init__(self, model: Model, clm: Clm, orientations_deg: Sequence[tuple[float, float]]) -> None:
        self._orientations_deg = orientations_deg
        self._clm, self._visibility, self._projector = clm, model.visibility, Projector(model.shape, model.scheme)

    def __call__(self, picture: Picture, start: Fit, view: int, belief: Belief, effort: Effort, /) -> Refined:
        fits = []
        for yaw_deg, pitch_deg in self._orientations_deg:
            angles = view_angles(start.pose)._replace(yaw_deg=yaw_deg, pitch_deg=pitch_deg)
            turned = Fit(pose_from_view(angles, start.pose.translation_mm), start.shape)
            fits.append(self._clm(picture, turned, select_view(angles), belief, Effort.ALONE).fit)
        best = max(fits, key=lambda fit: self._alignment(picture, fit, belief))
        if not is_sane(best.pose):
            return Refined(best)
        return self._clm(picture, best, select_view(view_angles(best.pose)), belief, effort)

    def _alignment(self, picture: Picture, fit: Fit, belief: Belief) -> float:
        """The mean log-density of the responses at the fit's points. A mean, since views see more points or fewer."""
        if not is_sane(fit.pose):
            return -math.inf
        sight, angles = Sight.of(fit.pose), view_angles(fit.pose)
        places_mm, jacobian = self._projector.linearise(seen := sight.seen(fit), sight.distance_mm)
        visible = self._visibility.at(angles)
        responses = self._clm.experts.respond(picture, sight, select_view(angles), _JUDGING_SCALE, places_mm, visible)
        if not len(responses.points):
            return -math.inf
        _, densities = rlms_step(places_mm, jacobian, belief.prior(sight, seen, len(places_mm)), responses, _SIGMA_PX)
        return float(np.average(np.log(densities + _LEAST_DENSITY), weights=responses.weights))
