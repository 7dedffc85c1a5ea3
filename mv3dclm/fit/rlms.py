"""Non-uniform regularised landmark mean-shift: Δp = (JᵀWJ + rΛ⁻¹)⁻¹(JᵀWv - rΛ⁻¹p), iterated.

Beside the response maps, the points may be tied to anchors, such as the start network's points.
"""

import math
from typing import NamedTuple

import numpy as np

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
def mean_shift(maps: Floats, which: int, x_px: float, y_px: float, sigma_px: float) -> tuple[float, float, float]:
    """The shift to the mean of a map under a Gaussian at (x, y), and the map's density there."""
    side, sharpness = maps.shape[1], 0.5 / sigma_px**2
    if not (-side < x_px < 2 * side and -side < y_px < 2 * side):
        return 0.0, 0.0, 0.0
    # Along a row, each value of a Gaussian is the last one times a ratio that itself changes by a constant factor.
    factor = math.exp(-2 * sharpness)
    first_across, first_ratio = math.exp(-sharpness * x_px**2), math.exp(sharpness * (2 * x_px - 1))
    down, down_ratio = math.exp(-sharpness * y_px**2), math.exp(sharpness * (2 * y_px - 1))
    mass, sum_x, sum_y = 1e-300, 0.0, 0.0
    for y in range(side):
        if abs(y - y_px) < 4 * sigma_px:
            across, ratio, row_mass, row_x = first_across, first_ratio, 0.0, 0.0
            for x in range(side):
                weight = maps[which, y, x] * across
                row_mass, row_x = row_mass + weight, row_x + weight * (x - x_px)
                across, ratio = across * ratio, ratio * factor
            mass, sum_x, sum_y = mass + down * row_mass, sum_x + down * row_x, sum_y + down * row_mass * (y - y_px)
        down, down_ratio = down * down_ratio, down_ratio * factor
    return sum_x / mass, sum_y / mass, mass * sharpness / math.pi


@kernel
def _factorised(jacobian: Floats, precisions: Floats, diagonal: Floats) -> Floats:
    """The lower Cholesky factor of Jᵀ diag(precisions) J + diag(diagonal)."""
    size = jacobian.shape[2]
    rows = jacobian.reshape(-1, size)
    columns, weighted = np.empty((size, len(rows)), np.float32), np.empty((size, len(rows)), np.float32)
    for row in range(len(rows)):
        precision = np.float32(precisions[row // 2, row % 2])
        for i in range(size):
            columns[i, row], weighted[i, row] = rows[row, i], rows[row, i] * precision
    lower = np.zeros((size, size))
    for i in range(size):
        for j in range(i + 1):
            product = np.float32(0)
            for row in range(len(rows)):
                product += weighted[i, row] * columns[j, row]
            rest = np.float64(product)
            for k in range(j):
                rest -= lower[i, k] * lower[j, k]
            lower[i, j] = math.sqrt(max(rest + diagonal[i], 1e-9)) if i == j else rest / lower[j, j]
    return lower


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
    precisions = anchor_precisions.copy()
    for which in range(len(points)):
        for axis in range(2):
            precisions[points[which], axis] += weights[which] * per_mm2
    lower = _factorised(jacobian, precisions, step_precisions)
    step, change, densities = np.zeros(size, np.float32), np.empty(size, np.float32), np.zeros(len(points))
    now_mm, pulls = np.empty((count, 2)), np.empty((count, 2), np.float32)
    for _ in range(iterations):
        for point in range(count):
            for axis in range(2):
                travel = np.float32(0)
                for i in range(size):
                    travel += jacobian[point, axis, i] * step[i]
                now_mm[point, axis] = places_mm[point, axis] + travel
                pulls[point, axis] = anchor_precisions[point, axis] * (anchors_mm[point, axis] - now_mm[point, axis])
        for which in range(len(points)):
            point = points[which]
            x_mm, y_mm = now_mm[point, 0] - corners_mm[which, 0], now_mm[point, 1] - corners_mm[which, 1]
            shift_x, shift_y, density = mean_shift(maps, which, x_mm / mm_per_px, y_mm / mm_per_px, sigma_px)
            pull = weights[which] * per_mm2 * mm_per_px * density / (density + outlier_density)
            pulls[point, 0] += pull * shift_x
            pulls[point, 1] += pull * shift_y
            densities[which] = density
        for i in range(size):
            change[i] = step_precisions[i] * (likeliest_step[i] - step[i])
        for point in range(count):
            for i in range(size):
                change[i] += jacobian[point, 0, i] * pulls[point, 0] + jacobian[point, 1, i] * pulls[point, 1]
        for i in range(size):
            rest = np.float64(change[i])
            for k in range(i):
                rest -= lower[i, k] * change[k]
            change[i] = rest / lower[i, i]
        for back in range(size):
            i = size - 1 - back
            solved = change[i] / lower[i, i]
            step[i] += solved
            for k in range(i):
                change[k] -= lower[i, k] * solved
    return step.astype(np.float64), densities
