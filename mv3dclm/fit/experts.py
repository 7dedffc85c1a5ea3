"""Response maps: how likely the experts find each point at each pixel near its present place."""

from dataclasses import dataclass

import numpy as np

from mv3dclm.fit.field import spreading
from mv3dclm.fit.neurons import cut_areas, neuron_sums
from mv3dclm.fit.rlms import Responses
from mv3dclm.fit.sight import Picture, Sight, contrast
from mv3dclm.fit.simd import LANES, exp, larger, load, padded, smaller, splat, store
from mv3dclm.geometry.arrays import Floats, Ints, kernel
from mv3dclm.geometry.scheme import Scheme
from mv3dclm.geometry.views import mirrored_view
from mv3dclm.model.values import SCALES_MM_PER_PX, SUPPORT_PX, WINDOW_PX, ExpertBank, ExpertSet, Objective

_LEAST_WEIGHT = 0.05
_FURTHEST_MM = 300.0


@dataclass(frozen=True, slots=True, eq=False)
class Neurons:
    """An `ExpertSet` as the kernels take it."""

    objective: Objective
    weights: Ints
    steps: Floats
    biases: Floats
    gains: Floats
    offsets: Floats
    reliabilities: Floats
    spreading: Floats | None

    @classmethod
    def of(cls, experts: ExpertSet, objective: Objective, mirror: tuple[int, ...] = ()) -> Neurons:
        """With `mirror`, the experts of the mirror image's view."""
        weights = experts.weights
        if mirror:
            weights = weights.reshape(len(weights), SUPPORT_PX, SUPPORT_PX, -1)[:, :, ::-1].reshape(weights.shape)
        order = list(mirror) or slice(None)
        return cls(
            objective,
            padded(weights[order], np.int8),
            padded(experts.weight_steps[order]),
            padded(experts.biases[order]),
            padded(experts.gains[order]),
            experts.offsets[order],
            experts.reliabilities[order],
            spreading(experts.edges, WINDOW_PX) if experts.edges.any() else None,
        )

    def maps(self, areas: Floats, factors: Floats, points: Ints) -> Floats:
        """The (m, window²) chances of `Responses.maps`."""
        drives = np.empty((1, factors.shape[1], self.weights.shape[2]), np.float32)
        is_linear = self.objective == "svr"
        sums = neuron_sums(areas, factors, points, self.weights, self.steps, self.biases, self.gains, is_linear, drives)
        if self.objective == "softmax":
            return _shares(_odds(sums, self.offsets, points), 1.0)  # The one stands for the point's absence.
        sums += self.offsets[points, None]
        if is_linear:
            return _shares(0.5 + 0.5 * np.tanh(sums / 2), 1e-30)
        means = sums if self.spreading is None else sums @ self.spreading
        return _shares(np.maximum(means, 0), 1e-30)


@kernel
def _odds(sums: Floats, offsets: Floats, points: Ints) -> Floats:
    odds = np.zeros(sums.size + LANES, np.float32)
    for row in range(len(sums)):
        for column in range(sums.shape[1]):
            odds[row * sums.shape[1] + column] = sums[row, column] + offsets[points[row]]
    for at in range(0, sums.size, LANES):
        store(odds, at, exp(smaller(larger(load(odds, at), splat(-30.0)), splat(30.0))))
    return odds[: sums.size].reshape(sums.shape)


@kernel
def _shares(odds: Floats, absent: float) -> Floats:
    for row in range(len(odds)):
        summed = np.float32(absent)
        for column in range(odds.shape[1]):
            summed += odds[row, column]
        scale = np.float32(1) / summed
        for column in range(odds.shape[1]):
            odds[row, column] *= scale
    return odds


@kernel
def _windows(places_mm: Floats, points: Ints, mm_per_px: float, window_px: int) -> tuple[Ints, Floats, Ints]:
    """Each area's corner on the canvas, the place of each window's corner, and the canvas's corner and size."""
    corners_px, corners_mm = np.empty((len(points), 2), np.intp), np.empty((len(points), 2))
    canvas_px = np.empty(4, np.intp)
    for axis in range(2):
        least, most = 1 << 30, -1 << 30
        for which in range(len(points)):
            place_mm = places_mm[points[which], axis]
            first = round(place_mm / mm_per_px if abs(place_mm) < _FURTHEST_MM else 0.0) - window_px // 2
            corners_px[which, axis], corners_mm[which, axis] = first, first * mm_per_px
            least, most = min(least, first), max(most, first)
        for which in range(len(points)):
            corners_px[which, axis] -= least
        canvas_px[axis], canvas_px[2 + axis] = least - SUPPORT_PX // 2, most - least + window_px + SUPPORT_PX - 1
    return corners_px, corners_mm, canvas_px


@kernel
def _worthwhile(visible: Floats, reliabilities: Floats) -> tuple[Ints, Floats]:
    points, weights, count = np.empty(len(visible), np.intp), np.empty(len(visible)), 0
    for point in range(len(visible)):
        points[count], weights[count] = point, visible[point] * reliabilities[point]
        count += weights[count] > _LEAST_WEIGHT
    return points[:count], weights[:count]


def lay_out(
    places_mm: Floats, points: Ints, mm_per_px: float, window_px: int
) -> tuple[Ints, Floats, tuple[int, int], tuple[int, int]]:
    """`_windows`, with the canvas as `Picture.cut` takes it."""
    corners_px, corners_mm, canvas_px = _windows(places_mm, points, mm_per_px, window_px)
    left, top, width, height = canvas_px.tolist()
    return corners_px, corners_mm, (left, top), (width, height)


class Experts:
    """A bank's experts for all 15 views, each unpacked when it is first needed."""

    def __init__(self, bank: ExpertBank, scheme: Scheme) -> None:
        self._bank, self._mirror = bank, scheme.mirror
        self._unpacked: dict[tuple[int, int], Neurons] = {}

    def neurons(self, view: int, scale: int) -> Neurons:
        if (view, scale) not in self._unpacked:
            stored, mirror = (view, ()) if view in self._bank.views else (mirrored_view(view), self._mirror)
            self._unpacked[view, scale] = Neurons.of(self._bank.views[stored][scale], self._bank.objective, mirror)
        return self._unpacked[view, scale]

    def respond(
        self,
        picture: Picture,
        sight: Sight,
        view: int,
        scale: int,
        places_mm: Floats,
        visible: Floats,
        *,
        window_px: int = WINDOW_PX,
        uniform: bool = False,
    ) -> Responses:
        """The maps of the points whose (n,) shares of being `visible` and whose reliabilities make them worth it."""
        neurons, mm_per_px = self.neurons(view, scale), SCALES_MM_PER_PX[scale]
        points, weights = _worthwhile(visible, neurons.reliabilities)
        if not len(points):
            return Responses(points, np.zeros((0, 1, 1), np.float32), np.zeros((0, 2)), np.zeros(0), mm_per_px)
        corners_px, corners_mm, corner_px, size_px = lay_out(places_mm, points, mm_per_px, window_px)
        canvas = picture.cut(sight, mm_per_px, corner_px, size_px)
        maps = neurons.maps(*cut_areas(canvas, corners_px, window_px, *contrast(canvas, 0)), points)
        if uniform:
            weights = visible[points] * neurons.reliabilities[points].mean()
        return Responses(points, maps.reshape(-1, window_px, window_px), corners_mm, weights, mm_per_px)
