"""The experts' response maps as an objective, so that any optimiser can take the place of mean-shift."""

import numpy as np

from mv3dclm.fit.clm import Clm, ClmSettings, Pass, Refiner
from mv3dclm.fit.objective import Gaussian, Match, Objective
from mv3dclm.fit.rlms import Prior
from mv3dclm.fit.search import SCALES, Matcher
from mv3dclm.fit.sight import Picture, Sight
from mv3dclm.fit.strips import slopes
from mv3dclm.geometry.arrays import Floats
from mv3dclm.geometry.shape import Fit
from mv3dclm.geometry.views import view_angles
from mv3dclm.model.values import WINDOW_PX, Model

_SIGMA_PX, _WEIGHT = 1.1, 1.5
"""The root of the paper's ρ, and its w."""
_PEAK_SIGMA_PX = 1.4  # A sure expert's peak, after smoothing.
_PATCH_PX, _MARGIN_PX = 7, 6
_FAINT = 0.01  # A map that finds its point absent stays faint, and lets go of it.


def _bell(offsets_px: Floats, sigma_px: float) -> Floats:
    return np.exp(-0.5 * (offsets_px / sigma_px) ** 2).astype(np.float32)


class ResponseMaps:
    """The `Matchers` whose pictures are the smoothed maps, and whose template is the ideal peak."""

    def __init__(self, model: Model) -> None:
        self._clm, self._visibility = Clm(model, ClmSettings()), model.visibility
        wider_px = np.arange(-_MARGIN_PX, WINDOW_PX + _MARGIN_PX, dtype=float)
        self._smoothing = _bell(np.subtract.outer(wider_px, np.arange(WINDOW_PX)), _SIGMA_PX)
        across = _bell(np.arange(_PATCH_PX) - (_PATCH_PX - 1) / 2, _PEAK_SIGMA_PX)
        self._peak = np.outer(across, across)[None]
        # At a perfect match, a point is then held as firmly as NU-RLMS holds it.
        self._unit_weight = _WEIGHT / _SIGMA_PX**2 / float(np.sum(slopes(self._peak)[0, 0] ** 2))

    def __call__(self, picture: Picture, sight: Sight, start: Fit, view: int, places_mm: Floats, /) -> Matcher:
        visible = self._visibility.at(view_angles(start.pose)) * picture.shows(sight.points_camera_mm(places_mm))

        def objective(scale: int, places_mm: Floats, jacobian: Floats, prior: Prior) -> Objective | None:
            responses = self._clm.experts.respond(picture, sight, view, scale, places_mm, visible)
            if not len(points := responses.points):
                return None
            pictures = self._smoothing @ responses.maps @ self._smoothing.T
            pictures /= pictures.max(axis=(1, 2), keepdims=True) + np.float32(_FAINT)
            centres_px = (places_mm[points] - responses.corners_mm) / responses.mm_per_px + _MARGIN_PX
            template = self._peak.repeat(len(points), axis=0)
            weights = np.ones_like(template) * (self._unit_weight * responses.weights[:, None, None]).astype(np.float32)
            motion_px = jacobian[points] / np.float32(responses.mm_per_px)
            match = Match(pictures, centres_px - (_PATCH_PX - 1) / 2, motion_px, template, weights)
            return Objective(match, Gaussian.of(prior, places_mm, jacobian))

        return objective

    def mean_shift(self) -> Refiner:
        """NU-RLMS on the same maps, points and prior, with one shift for each iteration of an optimiser."""
        passes = {
            effort: tuple(Pass(scale, WINDOW_PX, _SIGMA_PX, 1, _WEIGHT) for scale in scales)
            for effort, scales in SCALES.items()
        }
        return lambda picture, start, view, belief, effort: self._clm.run(picture, start, view, belief, passes[effort])
