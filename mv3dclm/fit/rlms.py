"""Non-uniform regularised landmark mean-shift: Δp = (JᵀWJ + rΛ⁻¹)⁻¹(JᵀWv - rΛ⁻¹p), iterated.

Beside the response maps, the points may be tied to anchors, such as the start network's points.
"""

import math
from typing import NamedTuple

import numpy as np

from mv3dclm.fit.cholesky import normal_equations, solve
from mv3dclm.fit.simd import LANES, exp, larger, load, splat, store, total
from mv3dclm.geometry.arrays import Floats, Ints, kernel


class Responses(NamedTuple):
    """The response maps of m of the points."""

    points: Ints
    """(m,) which."""
    maps: Floats
    """(m, w, w) float32 chances that the point lies at each pixel. What they lack of 1 says that it is not there."""
    corners_mm: Floats
    """(m, 2) the place of each map's first pixel."""
    weights: Floats
    """(m,) the diagonal of W."""
    mm_per_px: float


class Prior(NamedTuple):
    """What is believed before the responses are seen: Gaussians on the points' places and on the step."""

    anchors_mm: Floats
    """(n, 2)."""
    anchor_precisions: Floats
    """(n, 2), in 1/mm²."""
    step: Floats
    """(parameters,), the step that leads to the most likely parameters."""
    step_precisions: Floats


NO_RESPONSES = Responses(np.zeros(0, np.intp), np.zeros((0, 1, 1), np.float32), np.zeros((0, 2)), np.zeros(0), 1.0)


def rlms_step(
    places_mm: Floats,
    jacobian: Floats,
    prior: Prior,
    responses: Responses = NO_RESPONSES,
    sigma_px: float = 1.0,
    iterations: int = 1,
    outlier_density: float = 1e-30,
) -> tuple[Floats, Floats]:
    """The step after so many mean-shifts, and each response's density, per pixel, before the last of them.

    A point pulls by the share of its density that is not `outlier_density`, so a covered point lets go.
    """
    arguments = places_mm, jacobian, *prior, *responses, sigma_px, iterations, outlier_density
    return _rlms_step(*arguments)


@kernel
def mean_shifts(maps: Floats, places_px: Floats, sigma_px: float) -> Floats:
    """The shift to the mean of each map under a Gaussian at its place, and the map's density there.

    The points lie along the last axis, in whole vectors: (w, w, m) and (2, m) give (3, m).
    """
    side, count = maps.shape[1:]
    sharpness = 0.5 / sigma_px**2
    result, bells = np.empty((3, count), np.float32), np.empty((2, side, LANES), np.float32)
    for first in range(0, count, LANES):
        for axis in range(2):
            for pixel in range(side):
                apart = splat(pixel) - load(places_px, axis * count + first)
                bell = exp(larger(apart * apart * splat(-sharpness), splat(-17.0)))
                store(bells, (axis * side + pixel) * LANES, larger(bell - splat(1e-7), splat(0.0)))
        mass, sum_x, sum_y = splat(0.0), splat(0.0), splat(0.0)
        for y in range(side):
            row_mass, row_x = splat(0.0), splat(0.0)
            for x in range(side):
                weight = load(maps, (y * side + x) * count + first) * load(bells, x * LANES)
                row_mass, row_x = row_mass + weight, row_x + weight * splat(x)
            down = load(bells, (side + y) * LANES)
            mass, sum_x, sum_y = mass + down * row_mass, sum_x + down * row_x, sum_y + down * row_mass * splat(y)
        per_mass = splat(1.0) / larger(mass, splat(1e-20))
        store(result, first, (sum_x - mass * load(places_px, first)) * per_mass)
        store(result, count + first, (sum_y - mass * load(places_px, count + first)) * per_mass)
        store(result, 2 * count + first, mass * splat(sharpness / math.pi))
    return result


@kernel
def _rlms_step(
    places_mm: Floats,
    jacobian: Floats,
    anchors_mm: Floats,
    anchor_precisions: Floats,
    likeliest_step: Floats,
    step_precisions: Floats,
    points: Ints,
    maps: Floats,
    corners_mm: Floats,
    weights: Floats,
    mm_per_px: float,
    sigma_px: float,
    iterations: int,
    outlier_density: float,
) -> tuple[Floats, Floats]:
    count, size = len(places_mm), jacobian.shape[2]
    per_mm2 = 1 / (sigma_px * mm_per_px) ** 2
    # The matrix keeps every point's full weight. That bounds the true curvature, so one factorisation serves all.
    precisions = np.empty((count, 2))
    for point in range(count):
        precisions[point, 0], precisions[point, 1] = anchor_precisions[point, 0], anchor_precisions[point, 1]
    for which in range(len(points)):
        for axis in range(2):
            precisions[points[which], axis] += weights[which] * per_mm2
    width, lanes = -(-size // LANES) * LANES, -(-len(points) // LANES) * LANES
    rows, factors, scales = normal_equations(jacobian, precisions, step_precisions)
    side = maps.shape[1]
    by_pixel, places_px = np.zeros((side, side, lanes), np.float32), np.zeros((2, lanes), np.float32)
    for which in range(len(points)):
        for y in range(side):
            for x in range(side):
                by_pixel[y, x, which] = maps[which, y, x]
    step, change, densities = np.zeros(width, np.float32), np.zeros(width, np.float32), np.zeros(len(points))
    now_mm, pulls = np.empty((count, 2)), np.empty((count, 2))
    for _ in range(iterations):
        for point in range(count):
            for axis in range(2):
                travel = splat(0.0)
                for at in range(0, width, LANES):
                    travel = travel + load(rows, (2 * point + axis) * width + at) * load(step, at)
                now_mm[point, axis] = places_mm[point, axis] + total(travel)
                pulls[point, axis] = anchor_precisions[point, axis] * (anchors_mm[point, axis] - now_mm[point, axis])
        for which in range(len(points)):
            for axis in range(2):
                places_px[axis, which] = (now_mm[points[which], axis] - corners_mm[which, axis]) / mm_per_px
        shifts_px = mean_shifts(by_pixel, places_px, sigma_px)
        for which in range(len(points)):
            densities[which] = density = shifts_px[2, which]
            pull = weights[which] * per_mm2 * mm_per_px * density / (density + outlier_density)
            for axis in range(2):
                pulls[points[which], axis] += pull * shifts_px[axis, which]
        for i in range(size):
            change[i] = step_precisions[i] * (likeliest_step[i] - step[i])
        for at in range(0, width, LANES):
            force = load(change, at)
            for point in range(count):
                across, down = load(rows, 2 * point * width + at), load(rows, (2 * point + 1) * width + at)
                force = force + (across * splat(pulls[point, 0]) + down * splat(pulls[point, 1]))
            store(change, at, force)
        solve(factors, scales, change)
        for at in range(0, width, LANES):
            store(step, at, load(step, at) + load(change, at))
    result = np.empty(size)
    for i in range(size):
        result[i] = step[i]
    return result, densities
