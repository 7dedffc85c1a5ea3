"""Small normal equations in float32 vectors. LAPACK takes longer to be called than this takes to finish."""

import math

import numpy as np

from mv3dclm.fit.simd import LANES, correlate_row, load, splat, store
from mv3dclm.geometry.arrays import Floats, kernel

_TILE_ROWS = 8
_LEAST_PIVOT = 1e-6  # Of the diagonal: below this, float32 holds only rounding errors.


@kernel
def normal_equations(jacobian: Floats, precisions: Floats, diagonal: Floats) -> tuple[Floats, Floats, Floats]:
    """Factorise Jᵀ diag(precisions) J + diag(diagonal) as UᵀU, for an (n, 2, size) J and (n, 2) precisions.

    Returns J's rows padded to whole vectors, U and Uᵀ without their diagonal, and one over that diagonal.
    """
    count, size = 2 * len(jacobian), jacobian.shape[2]
    width = -(-size // LANES) * LANES
    rows, weighted = np.zeros((count, width), np.float32), np.empty((count, width), np.float32)
    for row in range(count):
        for i in range(size):
            rows[row, i] = jacobian[row // 2, row % 2, i]
        for at in range(row * width, (row + 1) * width, LANES):
            store(weighted, at, load(rows, at) * splat(precisions[row // 2, row % 2]))
    factors, scales = np.zeros((2, width, width), np.float32), np.empty(size, np.float32)
    for i in range(0, size, _TILE_ROWS):
        for at in range(i // LANES * LANES, width, LANES):
            correlate_row(weighted, i, rows, at, factors, i * width + at, (count, 1, width, 1, width), _TILE_ROWS, 1)
    for i in range(size):
        whole, first = factors[0, i, i] + diagonal[i], i // LANES * LANES
        for at in range(first, width, LANES):
            rest = load(factors, i * width + at)
            for k in range(i):
                rest = rest - splat(factors[1, i, k]) * load(factors, k * width + at)
            store(factors, i * width + at, rest)
        scales[i] = 1 / math.sqrt(max(factors[0, i, i] + diagonal[i], _LEAST_PIVOT * whole) + 1e-9)
        for j in range(first, size):
            factors[0, i, j] = factors[1, j, i] = factors[0, i, j] * scales[i] if j > i else 0
    return rows, factors, scales


@kernel
def solve(factors: Floats, scales: Floats, values: Floats) -> None:
    """Replace the padded right side with the solution."""
    size, width = len(scales), len(values)
    solved = np.zeros(width, np.float32)
    for way in range(2):
        for order in range(size):
            i = size - 1 - order if way else order
            solved[i] = values[i] * scales[i]
            for at in range(0, width, LANES):
                store(values, at, load(values, at) - splat(solved[i]) * load(factors, (way * width + i) * width + at))
        for at in range(0, width, LANES):
            store(values, at, load(solved, at))
