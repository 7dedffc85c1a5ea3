"""The PCA appearance models of one view, at every level of the pyramid."""

from collections.abc import Generator as Steps
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator
from sklearn.utils.extmath import randomized_svd

from mv3dclm.fit.sight import Sight
from mv3dclm.fit.strips import Pyramid, sample, slopes
from mv3dclm.fit.templates import Appearance
from mv3dclm.geometry.arrays import Bools, Floats, Ints
from mv3dclm.model.values import PATCH_PX, PYRAMID_MM_PER_PX, AppearanceModel
from mv3dclm.synth.labels import Visibility
from mv3dclm.synth.scene import Region
from mv3dclm.training.cells import in_views
from mv3dclm.training.degrading import degraded_cut
from mv3dclm.training.portraits import Portrait, Portraits
from mv3dclm.training.recipe import TemplateRecipe

_MASK_FACES, _PRECISION_FACES = 150, 300
_LEAST_VISIBLE, _LEAST_ON_HEAD = 0.5, 0.5
_BAND_DEG = 4
_SCALES = range(len(PYRAMID_MM_PER_PX))


def _evenly(rng: Generator, yaw_pitch_deg: Floats, view: int, count: int) -> Ints:
    """Samples spread over a view's yaws. Were most of them near the front, so would the template pull the fit."""
    numbers = np.flatnonzero(in_views(yaw_pitch_deg, [view]))
    _, band, sizes = np.unique(yaw_pitch_deg[numbers, 0] // _BAND_DEG, return_inverse=True, return_counts=True)
    chances = 1 / np.maximum(sizes, sizes.mean() / 2)[band]
    return rng.choice(numbers, count, p=chances / chances.sum())


def _strips(rng: Generator, portrait: Portrait, points: Ints) -> list[Floats]:
    sight = portrait.missed_sight(rng, 3, 0.03, 0.03)
    places_mm = sight.places_mm(portrait.rays)
    pyramid = Pyramid(partial(degraded_cut, rng, portrait, sight), places_mm)
    return [sample(pyramid.level(scale), pyramid.corners_px(scale, places_mm[points]), PATCH_PX) for scale in _SCALES]


def _stencils(portrait: Portrait, points: Ints) -> Bools:
    """(scales, m, side, side): the pixels that show the head, in the patches of points that it does not hide."""
    sight = Sight.of(portrait.pose)
    offsets_px = np.indices((PATCH_PX, PATCH_PX))[::-1].transpose(1, 2, 0) - (PATCH_PX - 1) / 2
    offsets_mm = np.multiply.outer(PYRAMID_MM_PER_PX, offsets_px)
    places_mm = sight.places_mm(portrait.rays[points])[:, None, None] + offsets_mm[:, None]
    pixels = portrait.camera.project(sight.points_camera_mm(places_mm.reshape(-1, 2)))
    x, y = np.rint(pixels / 2).astype(int).clip(0, len(portrait.regions) - 1).T
    on_head = (portrait.regions[y, x] != Region.BACKGROUND).reshape(places_mm.shape[:-1])
    return np.asarray(on_head & (portrait.visibility[points] != Visibility.HIDDEN)[:, None, None])


def _precisions(model: Appearance, strips: Floats) -> Floats:
    """The weights under which each patch's squared error predicts how far its least lies from the true place."""
    misses = np.zeros(len(model.points))
    for patches in strips:
        template = model.synthesise(patches, model.mask)
        gradients = slopes(template).reshape(len(patches), 2, -1)
        weighted = gradients * model.mask.reshape(len(patches), 1, -1)
        pulls = np.matvec(weighted, (patches - template).reshape(len(patches), -1))
        misses += np.vecdot(pulls, np.matvec(np.linalg.pinv(weighted @ gradients.mT), pulls))
    return np.asarray(2 / np.maximum(misses / len(strips), 0.1), np.float32)


def appearance_model(points: Ints, strips: Floats, mask: Floats, most_modes: int) -> AppearanceModel:
    """From (faces, m, side, side) strips, of which the first few are kept out of the PCA to measure its errors."""
    held_out, strips = np.split(strips, [min(_PRECISION_FACES, len(strips) // 4)])
    mean = strips.mean(axis=0)
    centred = (strips - mean).reshape(len(strips), -1)
    left, singular, _ = randomized_svd(centred * np.sqrt(mask).ravel(), most_modes, n_iter=3, random_state=0)
    kept = singular > 1e-3 * singular[0]
    # Also outside the mask, so that a template has no false edge where the mask ends.
    modes = (left[:, kept] / singular[kept]).T @ centred
    steps = np.abs(modes).max(axis=1) / 127
    model = AppearanceModel(
        points=points,
        mask=mask.astype(np.float16),
        mean=mean.astype(np.float16),
        modes=np.rint(modes / steps[:, None]).astype(np.int8).reshape(-1, *mean.shape),
        mode_steps=steps,
        precisions=np.ones(len(points), np.float32),
    )
    return replace(model, precisions=_precisions(Appearance.of(model), held_out))


def train_templates(
    portraits: Portraits, view: int, recipe: TemplateRecipe, seed: int
) -> Steps[float, None, tuple[AppearanceModel, ...]]:
    rng, scheme = np.random.default_rng([seed, view]), portraits.scheme
    numbers = _evenly(rng, portraits.yaw_pitch_deg, view, recipe.faces)
    points = np.array(scheme.template_points or range(scheme.count))
    seen = (portraits.visibility("visibility")[numbers][:, points] != Visibility.HIDDEN).mean(axis=0)
    points = points[seen >= min(_LEAST_VISIBLE, seen.max())]
    shares = np.mean([_stencils(portraits[number], points) for number in numbers[:_MASK_FACES]], axis=0)
    masks = np.where(shares >= _LEAST_ON_HEAD, shares**2, 0).astype(np.float32)
    strips = np.empty((len(_SCALES), len(numbers), len(points), PATCH_PX, PATCH_PX), np.float32)
    for face, number in enumerate(numbers):
        strips[:, face] = _strips(rng, portraits[number], points)
        yield 0.8 * face / len(numbers)
    return tuple(appearance_model(points, strips[scale], masks[scale], recipe.modes) for scale in _SCALES)
