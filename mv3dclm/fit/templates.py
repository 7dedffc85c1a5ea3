"""The PCA templates: for the patches at a fit, synthesise the nearest strip that a view's appearance model allows."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from mv3dclm.errors import InputError
from mv3dclm.fit.objective import Gaussian, Match, Objective
from mv3dclm.fit.rlms import Prior
from mv3dclm.fit.search import Matcher
from mv3dclm.fit.sight import Picture, Sight
from mv3dclm.fit.strips import Pyramid, sample
from mv3dclm.geometry.arrays import Floats, Ints, kernel
from mv3dclm.geometry.shape import Fit
from mv3dclm.geometry.views import FRONTAL_VIEW, mirrored_view, select_view, view_angles
from mv3dclm.model.values import PATCH_PX, PYRAMID_MM_PER_PX, AppearanceModel, Model

_INDEPENDENCE = (0.3, 0.5, 1.0)
"""By scale, what a patch counts for. Coarse patches overlap, so that their errors are partly the same error."""
_MOST_MODES = (8, 16, None)
"""By scale. With many modes a template imitates a misplaced face, and holds the fit where it is."""
_SHIFTS, _HELD = slice(3, 5), 1e8


@dataclass(frozen=True, slots=True, eq=False)
class Appearance:
    """An `AppearanceModel` as the kernels take it."""

    points: Ints
    mask: Floats
    mean: Floats
    modes: np.ndarray
    """(k, pixels) int8, as stored: in float32, a view's modes would not fit the processor's cache."""
    mode_steps: Floats
    precisions: Floats

    @classmethod
    def of(cls, stored: AppearanceModel, mirror: tuple[int, ...] = (), most_modes: int | None = None) -> Appearance:
        """With `mirror`, the model of the mirror image's view."""
        mask, mean, modes = (
            each[..., :: -1 if mirror else 1].astype(kind, "C")
            for each, kind in ((stored.mask, "f4"), (stored.mean, "f4"), (stored.modes[:most_modes], "i1"))
        )
        points, steps = np.take(mirror, stored.points) if mirror else stored.points, stored.mode_steps.astype("f4")
        return cls(points, mask, mean, modes.reshape(len(modes), mean.size), steps[:most_modes], stored.precisions)

    def synthesise(self, patches: Floats, mask: Floats) -> Floats:
        """The nearest strip that the model allows."""
        strip = self.mean.copy()
        _add_projection((mask * (patches - self.mean)).ravel(), self.modes, self.mode_steps, strip.ravel())
        return strip


@kernel
def _add_projection(residual: Floats, modes: np.ndarray, mode_steps: Floats, strip: Floats) -> None:
    for number in range(len(modes)):
        mode, weight = modes[number], np.float32(0)
        for pixel in range(len(mode)):
            weight += np.float32(mode[pixel]) * residual[pixel]
        weight *= mode_steps[number] * mode_steps[number]
        for pixel in range(len(mode)):
            strip[pixel] += weight * np.float32(mode[pixel])


def _shifts_only(prior: Prior) -> Prior:
    """Free to move across and down alone. The coarsest patches each show half a face, and resist every turn."""
    step, precisions = np.zeros(len(prior.step)), np.full(len(prior.step), _HELD)
    step[_SHIFTS], precisions[_SHIFTS] = prior.step[_SHIFTS], prior.step_precisions[_SHIFTS]
    return prior._replace(step=step, step_precisions=precisions)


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
            self._unpacked[view, scale] = Appearance.of(self._stored[stored][scale], mirror, _MOST_MODES[scale])
        return self._unpacked[view, scale]

    def __call__(self, picture: Picture, sight: Sight, start: Fit, view: int, places_mm: Floats, /) -> Matcher:
        # The nearest view. A template pulls the fit towards its own, so the selector's hysteresis would hold it there.
        view = select_view(view_angles(start.pose))
        pyramid = Pyramid(partial(picture.cut, sight), places_mm)
        in_picture = picture.shows(sight.points_camera_mm(places_mm))

        def objective(scale: int, places_mm: Floats, jacobian: Floats, prior: Prior) -> Objective | None:
            model, level = self.appearance(view, scale), pyramid.level(scale)
            if not in_picture[model.points].any():
                return None
            corners_px = pyramid.corners_px(scale, places_mm[model.points])
            mask = model.mask * in_picture[model.points, None, None]
            template = model.synthesise(sample(level, corners_px, PATCH_PX), mask)
            motion_px = jacobian[model.points] / PYRAMID_MM_PER_PX[scale]
            weights = mask * (_INDEPENDENCE[scale] * model.precisions[:, None, None])
            match = Match(level, corners_px, motion_px, template, weights)
            return Objective(match, Gaussian.of(prior if scale else _shifts_only(prior), places_mm, jacobian))

        return objective
