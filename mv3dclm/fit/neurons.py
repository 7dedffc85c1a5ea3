"""Patches and the neurons that look at them, for tracking and for training.

An area is the square of a canvas that holds the patches of one window: `SUPPORT_PX` - 1 pixels wider than it.
"""

import numpy as np

from mv3dclm.fit.simd import LANES, TILE_VECTORS, correlate_row, larger, load, root, smaller, splat, store, total
from mv3dclm.geometry.arrays import Floats, Ints, Pixels, kernel
from mv3dclm.model.values import SUPPORT_PX

WINDOWS_PX = (7, 9, 11)
_FLAT = 0.12  # Of the face's contrast. Without a floor, normalising would blow the noise on a cheek up into edges.


@kernel
def cut_areas(canvas: Pixels, corners_px: Ints, window_px: int, mean: float, deviation: float) -> tuple[Floats, Floats]:
    """The areas with these (m, 2) top left corners, and (m, window²) factors that give each patch unit contrast.

    A patch's mean need not be removed, because every neuron's weights sum to zero.
    """
    count, side, width = len(corners_px), window_px + SUPPORT_PX - 1, canvas.shape[1]
    # Whole vectors overshoot each row. What they spill is overwritten later, or falls into the spare end.
    pixels = np.zeros(canvas.size + 2 * LANES, np.float32)
    level, gain, flat = np.float32(mean), np.float32(1 / deviation), canvas.ravel()
    for at in range(len(flat)):
        pixels[at] = (np.float32(flat[at]) - level) * gain
    areas, factors = np.empty(count * side**2 + LANES, np.float32), np.empty(count * window_px**2 + LANES, np.float32)
    moments = np.zeros((side + 1, 2, LANES), np.float32)
    for area in range(count):
        corner = corners_px[area, 1] * width + corners_px[area, 0]
        for y in range(side):
            for x in range(0, side, LANES):
                store(areas, (area * side + y) * side + x, load(pixels, corner + y * width + x))
        for x in range((window_px - 1) // LANES * LANES, -1, -LANES):  # Backwards, for the same reason.
            first = second = splat(0.0)
            for y in range(side):
                for across in range(SUPPORT_PX):
                    value = load(pixels, corner + y * width + x + across)
                    first, second = first + value, second + value * value
                store(moments, (2 * y + 2) * LANES, first)
                store(moments, (2 * y + 3) * LANES, second)
            for y in range(window_px):
                top, bottom = 2 * y * LANES, 2 * (y + SUPPORT_PX) * LANES
                average = (load(moments, bottom) - load(moments, top)) * splat(1 / SUPPORT_PX**2)
                square = (load(moments, bottom + LANES) - load(moments, top + LANES)) * splat(1 / SUPPORT_PX**2)
                spread = root(square - average * average + splat(_FLAT**2))
                store(factors, (area * window_px + y) * window_px + x, splat(1.0) / spread)
    return areas[:-LANES].reshape(count, side, side), factors[:-LANES].reshape(count, window_px**2)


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
    weights: np.ndarray,
    steps: Floats,
    biases: Floats,
    gains: Floats,
    is_linear: bool,
    drives: Floats,
) -> Floats:
    """Σₖ αₖ h(θₖ·x + bₖ) for every patch x of every area: (m, window²). θ is `weights` times `steps`.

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
                output = load(drives, at) * factor * load(steps, own) + load(biases, own)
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
