"""Training the experts of a column of views at one scale, by minibatches that span all the points."""

from collections.abc import Generator as Steps
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.random import Generator

from mv3dclm.fit.experts import Neurons, lay_out
from mv3dclm.fit.neurons import cut_areas
from mv3dclm.fit.sight import contrast
from mv3dclm.geometry.arrays import Floats, Ints
from mv3dclm.model.values import SCALES_MM_PER_PX, WINDOW_PX, ExpertSet, VisibilityTable
from mv3dclm.synth.labels import Visibility
from mv3dclm.training.cells import in_views
from mv3dclm.training.degrading import degraded_cut
from mv3dclm.training.expert_layer import ExpertLayer, Windows
from mv3dclm.training.portraits import Portraits
from mv3dclm.training.recipe import BankRecipe

_FACES_A_STEP = 16
_RATE = 0.035
_LEAST_VISIBLE = 0.05
_HELD_OUT_FACES = 160


@dataclass(frozen=True, slots=True, eq=False)
class _Source:
    """Windows around the points of some portraits."""

    portraits: Portraits
    numbers: Ints
    scale: int
    with_absent: bool
    """Whether to include windows whose point is covered or lies outside them."""

    def windows(self, rng: Generator, faces: int) -> Windows:
        parts = [part for number in rng.choice(self.numbers, faces) if (part := self._face(rng, number))]
        if not parts:
            return self.windows(rng, faces)
        return Windows(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))

    def _face(self, rng: Generator, number: int) -> tuple[Floats, Floats, Ints, Floats] | None:
        portrait, mm_per_px = self.portraits[number], SCALES_MM_PER_PX[self.scale]
        sight = portrait.missed_sight(rng, 3, 0.06, 0.07)
        places_mm = sight.places_mm(portrait.rays)
        is_covered = (portrait.visibility == Visibility.COVERED) & self.with_absent
        points = np.flatnonzero((portrait.visibility == Visibility.VISIBLE) | is_covered)
        if not len(points):
            return None
        reach_px = np.where(rng.random((len(places_mm), 1)) < 0.2 * self.with_absent, WINDOW_PX, WINDOW_PX / 2 - 1)
        centres_mm = places_mm + mm_per_px * reach_px * rng.uniform(-1, 1, places_mm.shape)
        corners_px, corners_mm, corner_px, size_px = lay_out(centres_mm, points, mm_per_px, WINDOW_PX)
        canvas = degraded_cut(rng, portrait, sight, mm_per_px, corner_px, size_px)
        truth_px = (places_mm[points] - corners_mm) / mm_per_px + 99 * is_covered[points, None]
        return *cut_areas(canvas, corners_px, WINDOW_PX, *contrast(canvas, 0)), points, truth_px


def _train(
    layer: ExpertLayer, source: _Source, rng: Generator, faces: int, rates: tuple[float, float]
) -> Iterator[int]:
    """The rate runs from the first to the second. Yields the faces of each step."""
    slow = [layer.raw_weights]
    fast = [each for each in layer.parameters() if each is not layer.raw_weights]
    groups = [{"params": slow, "weight_decay": 0.01}, {"params": fast, "weight_decay": 0.0}]
    adam = torch.optim.AdamW(groups, betas=(0.85, 0.98), fused=True)
    steps = max(faces // _FACES_A_STEP, 1)
    for step, rate in enumerate(np.linspace(*rates, steps, endpoint=False) * _RATE):
        for group, factor in zip(adam.param_groups, (1, 3), strict=True):
            group["lr"] = factor * float(rate) * min((step + 1) / (1 + steps / 50), 1)
        adam.zero_grad()
        layer.loss(source.windows(rng, _FACES_A_STEP)).backward()
        adam.step()
        yield _FACES_A_STEP


def _reliabilities(layer: ExpertLayer, windows: Windows, count: int) -> Floats:
    """Each expert's correlation between its responses and the ideal ones."""
    neurons = Neurons.of(layer.stored(np.ones(count)), layer.recipe.objective)
    maps, ideal = neurons.maps(windows.areas, windows.factors, windows.experts), windows.ideal()
    pairs = ((maps[chosen].ravel(), ideal[chosen].ravel()) for chosen in windows.experts == np.arange(count)[:, None])
    return np.array([max(np.corrcoef(a, b)[0, 1], 0) if len(a) and a.std() > 0 else 0.0 for a, b in pairs])


def train_experts(
    portraits: Portraits, visibility: VisibilityTable, views: Sequence[int], scale: int, recipe: BankRecipe, seed: int
) -> Steps[float, None, dict[int, ExpertSet]]:
    rng, count = np.random.default_rng([seed, scale, *views]), portraits.scheme.count
    torch.manual_seed(int(rng.integers(2**31)))
    angles_deg, seen = portraits.yaw_pitch_deg, (portraits.visibility("visibility") == Visibility.VISIBLE).any(axis=1)

    def source(chosen_views: Sequence[int], held_out: bool) -> _Source:
        numbers = np.flatnonzero((portraits.held_out == held_out) & seen)
        return _Source(
            portraits, numbers[in_views(angles_deg[numbers], chosen_views)], scale, recipe.objective == "softmax"
        )

    layer, experts = ExpertLayer(count, recipe), {}
    done, total = 0, recipe.shared_faces + len(views) * recipe.own_faces
    for faces in _train(layer, source(views, False), rng, recipe.shared_faces, (1, 0.3)):
        yield (done := done + faces) / total
    shared = {name: values.clone() for name, values in layer.state_dict().items()}
    for view in views:
        layer.load_state_dict(shared)
        for faces in _train(layer, source([view], False), rng, recipe.own_faces, (0.3, 0)):
            yield (done := done + faces) / total
        held_out = replace(source([view], True), with_absent=False).windows(rng, min(_HELD_OUT_FACES, recipe.own_faces))
        experts[view] = layer.stored(
            _reliabilities(layer, held_out, count) * (visibility.by_view[view] > _LEAST_VISIBLE)
        )
    return experts
