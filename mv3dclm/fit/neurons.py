"""Patches and the neurons that look at them, for tracking and for training.

An area is the square of a canvas that holds the patches of one window: `SUPPORT_PX` - 1 pixels wider than it.
"""

import numpy as np

from mv3dclm.fit.simd import LANES, TILE_VECTORS, correlate_row, larger, load, smaller, splat, store, total
from mv3dclm.geometry.arrays import Floats, Ints, Pixels, kernel
from mv3dclm.model.values import SUPPORT_PX

WINDOWS_PX = (7, 9, 11)
_FLAT = 0.12  # Of the face's contrast. Without a floor, normalising would blow the noise on a cheek up into edges.


@kernel
def cut_areas(canvas: Pixels, corners_px: Ints, window_px: int, mean: float, deviation: float) -> tuple[Floats, Floats]:
    """The areas with these (m, 2) top left corners, and (m, window²) factors that give each patch unit contrast.

    A patch's mean need not be removed, because every neuron's weights sum to zero.
    """
    side = window_px + SUPPORT_PX - 1
    areas = np.empty((len(corners_px), side, side), np.float32)
    factors = np.empty((len(corners_px), window_px * window_px), np.float32)
    moments = np.zeros((2, side + 1, side + 1), np.float32)
    level, gain = np.float32(mean), np.float32(1 / deviation)
    per_pixel, floor = np.float32(1 / SUPPORT_PX**2), np.float32(_FLAT**2)
    for area in range(len(areas)):
        left, top = corners_px[area, 0], corners_px[area, 1]
        for y in range(side):
            first = second = np.float32(0)
            for x in range(side):
                value = (np.float32(canvas[np.uintp(top + y), np.uintp(left + x)]) - level) * gain
                areas[area, y, x] = value
                first, second = first + value, second + value * value
                moments[0, y + 1, x + 1] = moments[0, y, x + 1] + first
                moments[1, y + 1, x + 1] = moments[1, y, x + 1] + second
        for y in range(window_px):
            for x in range(window_px):
                below, right = y + SUPPORT_PX, x + SUPPORT_PX
                first = moments[0, below, right] - moments[0, below, x] - moments[0, y, right] + moments[0, y, x]
                second = moments[1, below, right] - moments[1, below, x] - moments[1, y, right] + moments[1, y, x]
                factors[area, y * window_px + x] = second * per_pixel - (first * per_pixel) ** 2
    flat = factors.reshape(factors.size)
    for patch in range(len(flat)):
        flat[patch] = np.float32(1) / np.sqrt(flat[patch] + floor)
    return areas, factors


@kernel
def _correlate(areas: Floats, area: int, taps: Floats, tap_at: int, side: int, sums: Floats, sum_at: int) -> None:
    """Slide a square of taps, with this side and many channels, over an area."""
    width, channels = areas.shape[2], taps.shape[2]
    rows = width - side + 1
    layout = side, side, width, 1, channels
    wide = channels % (TILE_VECTORS * LANES) == 0
    for y in range(rows):
        at = (area * width + y) * width
        for channel in range(0, channels, TILE_VECTORS * LANES if wide else LANES):
            tap, out = tap_at + channel, sum_at + y * rows * channels + channel
            if rows == 11 and wide:
                correlate_row(areas, at, taps, tap, sums, out, layout, 11, TILE_VECTORS)
            elif rows == 9 and wide:
                correlate_row(areas, at, taps, tap, sums, out, layout, 9, TILE_VECTORS)
            elif wide:
                correlate_row(areas, at, taps, tap, sums, out, layout, 7, TILE_VECTORS)
            elif rows == 11:
                correlate_row(areas, at, taps, tap, sums, out, layout, 11, 1)
            elif rows == 9:
                correlate_row(areas, at, taps, tap, sums, out, layout, 9, 1)
            else:
                correlate_row(areas, at, taps, tap, sums, out, layout, 7, 1)


@kernel
def neuron_sums(
    areas: Floats,
    factors: Floats,
    experts: Ints,
    weights: Floats,
    biases: Floats,
    gains: Floats,
    is_linear: bool,
    drives: Floats,
) -> Floats:
    """Σₖ αₖ h(θₖ·x + bₖ) for every patch x of every area: (m, window²).

    The sigmoid h(z) = ½ + ¾t - ¼t³, with t = z/3 held to ±1, is within 0.06 of the logistic function and needs no
    division. `drives` is (m, window², k) and receives each t, or (1, window², k) where no gradient will be needed.
    """
    patches, neurons = factors.shape[1], weights.shape[2]
    sums = np.empty(factors.shape, np.float32)
    for area in range(len(areas)):
        expert, first = experts[area], area % len(drives) * patches * neurons
        _correlate(areas, area, weights, expert * SUPPORT_PX**2 * neurons, SUPPORT_PX, drives, first)
        for patch in range(patches):
            factor, summed = splat(factors[area, patch]), splat(0.0)
            for neuron in range(0, neurons, LANES):
                at, own = first + patch * neurons + neuron, expert * neurons + neuron
                output = load(drives, at) * factor + load(biases, own)
                if not is_linear:
                    t = smaller(larger(output * splat(1 / 3), splat(-1.0)), splat(1.0))
                    store(drives, at, t)
                    output = splat(0.5) + t * (splat(0.75) - splat(0.25) * t * t)
                summed = summed + output * load(gains, own)
            sums[area, patch] = total(summed)
    return sums


@kernel
def neuron_gradients(
    areas: Floats, factors: Floats, experts: Ints, gains: Floats, is_linear: bool, drives: Floats, slopes: Floats
) -> tuple[Floats, Floats, Floats]:
    """From a loss's slopes by `neuron_sums` to its slopes by the weights, the biases and (unless linear) the gains."""
    patches, neurons, taps = factors.shape[1], gains.shape[1], SUPPORT_PX**2
    by_weight = np.zeros((len(gains), taps, neurons), np.float32)
    by_bias, by_gain = np.zeros(gains.shape, np.float32), np.zeros(gains.shape, np.float32)
    by_product, summed = np.empty((1, patches, neurons), np.float32), np.empty((1, taps, neurons), np.float32)
    for area in range(len(areas)):
        expert = experts[area]
        for neuron in range(0, neurons, LANES):
            own = expert * neurons + neuron
            gain, bias_slope, gain_slope = load(gains, own), load(by_bias, own), load(by_gain, own)
            for patch in range(patches):
                slope = splat(slopes[area, patch])
                if not is_linear:
                    t = load(drives, (area * patches + patch) * neurons + neuron)
                    gain_slope = gain_slope + slope * (splat(0.5) + t * (splat(0.75) - splat(0.25) * t * t))
                    slope = slope * splat(0.25) * (splat(1.0) - t * t)
                bias_slope = bias_slope + slope * gain
                store(by_product, patch * neurons + neuron, slope * gain * splat(factors[area, patch]))
            store(by_bias, own, bias_slope)
            store(by_gain, own, gain_slope)
        _correlate(areas, area, by_product, 0, areas.shape[2] - SUPPORT_PX + 1, summed, 0)
        for at in range(0, taps * neurons, LANES):
            own = expert * taps * neurons + at
            store(by_weight, own, load(by_weight, own) + load(summed, at))
    return by_weight, by_bias, by_gain
