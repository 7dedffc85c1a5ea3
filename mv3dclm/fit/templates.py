"""The multi-view PCA CLM: synthesise a template for the patches, then optimise their match, from coarse to fine."""

from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from mv3dclm.errors import InputError
from mv3dclm.fit.belief import Belief
from mv3dclm.fit.clm import Effort, Refined
from mv3dclm.fit.objective import Gaussian, Match, Objective, Optimiser
from mv3dclm.fit.projection import Projector, moved
from mv3dclm.fit.sight import Picture, Sight
from mv3dclm.fit.strips import Pyramid, sample
from mv3dclm.geometry.arrays import Floats, Ints
from mv3dclm.geometry.shape import Fit
from mv3dclm.geometry.views import FRONTAL_VIEW, mirrored_view
from mv3dclm.model.values import PATCH_PX, PYRAMID_MM_PER_PX, AppearanceModel, Model

SCALES = {Effort.GUIDED: (1, 1, 2, 2), Effort.ALONE: (0, 1, 1, 2), Effort.THOROUGH: (0, 1, 2, 2)}
"""The scale of each of a frame's four iterations."""
_TRUST = [0.3, 0.5, 1.0]  # By scale. Coarse patches overlap, so that their errors are partly the same error.


@dataclass(frozen=True, slots=True, eq=False)
class Appearance:
    """An `AppearanceModel` in float32."""

    points: Ints
    mask: Floats
    mean: Floats
    modes: Floats
    """(k, pixels)."""
    precisions: Floats

    @classmethod
    def of(cls, stored: AppearanceModel, mirror: tuple[int, ...] = ()) -> Appearance:
        """With `mirror`, the model of the mirror image's view."""
        mask, mean, modes = (
            np.ascontiguousarray(each[..., :: -1 if mirror else 1], np.float32)
            for each in (stored.mask, stored.mean, stored.modes)
        )
        modes = modes.reshape(len(modes), mean.size)
        modes *= stored.mode_steps[:, None]
        return cls(np.take(mirror, stored.points) if mirror else stored.points, mask, mean, modes, stored.precisions)

    def synthesise(self, patches: Floats, mask: Floats) -> Floats:
        """The nearest strip that the model allows."""
        weights = self.modes @ (mask * (patches - self.mean)).ravel()
        return self.mean + (weights @ self.modes).reshape(self.mean.shape)


class Matcher(Protocol):
    def __call__(self, scale: int, places_mm: Floats, jacobian: Floats, /) -> Match:
        """What one iteration matches, given `Projector.linearise` of the present fit."""


class Matchers(Protocol):
    def __call__(self, picture: Picture, sight: Sight, start: Fit, view: int, places_mm: Floats, /) -> Matcher:
        """Prepare for one head in one picture."""


class Templates:
    """The `Matchers` of a model's PCA templates. With `single_view`, the frontal ones serve for every pose."""

    def __init__(self, model: Model, *, single_view: bool = False) -> None:
        if model.templates is None:
            raise InputError("this model was trained without PCA templates, which the method needs")
        self._stored, self._mirror, self._single_view = model.templates, model.scheme.mirror, single_view
        self._unpacked: dict[tuple[int, int], Appearance] = {}

    def appearance(self, view: int, scale: int) -> Appearance:
        view = FRONTAL_VIEW if self._single_view else view
        if (view, scale) not in self._unpacked:
            stored, mirror = (view, ()) if view in self._stored else (mirrored_view(view), self._mirror)
            self._unpacked[view, scale] = Appearance.of(self._stored[stored][scale], mirror)
        return self._unpacked[view, scale]

    def __call__(self, picture: Picture, sight: Sight, start: Fit, view: int, places_mm: Floats, /) -> Matcher:
        pyramid = Pyramid(partial(picture.cut, sight), places_mm)
        in_picture = picture.shows(sight.points_camera_mm(places_mm))

        def match(scale: int, places_mm: Floats, jacobian: Floats) -> Match:
            model, level = self.appearance(view, scale), pyramid.level(scale)
            corners_px = pyramid.corners_px(scale, places_mm[model.points])
            mask = model.mask * in_picture[model.points, None, None]
            template = model.synthesise(sample(level, corners_px, PATCH_PX), mask)
            motion_px = jacobian[model.points] / PYRAMID_MM_PER_PX[scale]
            weights = mask * (_TRUST[scale] * model.precisions[:, None, None])
            return Match(level, corners_px, motion_px, template, weights)

        return match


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
            match = matcher(scale, places_mm, jacobian)
            if not match.weights.any():
                continue
            prior = belief.prior(sight, seen, len(places_mm))
            objective = Objective(match, Gaussian.of(prior, places_mm, jacobian))
            seen = moved(seen, step := self._optimiser(objective))
            self.evaluations += objective.evaluations
            if not np.isfinite(step).all():
                break
        return Refined(sight.in_camera(seen))
