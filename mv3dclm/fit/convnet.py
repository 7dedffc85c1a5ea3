"""Running a small network. At these sizes a general runtime spends more on each layer's set-up than on its sums."""

from collections.abc import Sequence

import numpy as np

from mv3dclm.fit.simd import LANES, TILE_VECTORS, correlate_row, larger, load, padded, splat, store
from mv3dclm.geometry.arrays import Floats, Ints, kernel
from mv3dclm.model.values import Layer

_LONG_ROW, _SHORT_ROW, _SHORT_VECTORS = 8, 4, 2 * TILE_VECTORS
_NO_FLOOR = -3e38


class Network:
    """Convolutions and then any dense layers, with a ReLU after each but the last."""

    def __init__(self, layers: Sequence[Layer]) -> None:
        floors = [0.0] * (len(layers) - 1) + [_NO_FLOOR]
        self._convolutions, self._dense, self._outputs = [], [], len(layers[-1].biases)
        for layer, floor in zip(layers, floors, strict=True):
            values = padded(layer.weights, np.int8), padded(layer.weight_steps), padded(layer.biases)
            if layer.weights.ndim == 2:
                self._dense.append((*values, floor))
            else:
                self._convolutions.append((*values, layer.stride, layer.is_residual, floor))

    def __call__(self, grey: Floats) -> Floats:
        """From an (h, w) picture to the dense outputs or, without any, to (rows, columns, outputs)."""
        height, width = grey.shape
        features = np.zeros((height + 2, width + 2 * _LONG_ROW + 2, 1), np.float32)
        features[1:-1, 1 : width + 1, 0] = grey
        for convolution in self._convolutions:
            features, width = _convolved(features, width, *convolution)
        features = features[1:-1, 1 : width + 1]
        for dense in self._dense:
            features = _dense(features.ravel(), *dense)
        return features[..., : self._outputs]


@kernel
def _convolved(
    features: Floats,
    width: int,
    weights: Ints,
    steps: Floats,
    biases: Floats,
    stride: int,
    is_residual: bool,
    floor: float,
) -> tuple[Floats, int]:
    """Features have a border of zeros, which on the right is wide enough for a tile to overshoot into."""
    side, inputs, outputs = weights.shape[1:]
    height, width = (features.shape[0] - 3) // stride + 1, (width - 1) // stride + 1
    result = np.zeros((height + 2, width + 2 * _LONG_ROW + 2, outputs), np.float32)
    line, step, taps = features.shape[1] * inputs, stride * inputs, side * inputs
    is_short = width <= _SHORT_ROW and outputs % (_SHORT_VECTORS * LANES) == 0
    channel = 0
    while channel < outputs:
        vectors = _SHORT_VECTORS if is_short else min(TILE_VECTORS, (outputs - channel) // LANES)
        for y in range(height):
            for x in range(0, width, _SHORT_ROW if is_short else _LONG_ROW):
                at = (y * stride + 1 - side // 2) * line + x * step + (1 - side // 2) * inputs
                out = ((y + 1) * result.shape[1] + x + 1) * outputs + channel
                layout = side, taps, line, step, outputs
                if is_short:
                    correlate_row(features, at, weights, channel, result, out, layout, _SHORT_ROW, _SHORT_VECTORS)
                elif vectors > 1:
                    correlate_row(features, at, weights, channel, result, out, layout, _LONG_ROW, TILE_VECTORS)
                else:
                    correlate_row(features, at, weights, channel, result, out, layout, _LONG_ROW, 1)
        channel += vectors * LANES
    for y in range(1, height + 1):
        for x in range(1, width + 1 + _LONG_ROW):
            for channel in range(0, outputs, LANES):
                at = (y * result.shape[1] + x) * outputs + channel
                summed = load(result, at) * load(steps, channel) + load(biases, channel)
                if is_residual:
                    summed = summed + load(features, at)
                store(result, at, larger(summed, splat(floor)) if x <= width else splat(0.0))
    return result, width


@kernel
def _dense(features: Floats, weights: Ints, steps: Floats, biases: Floats, floor: float) -> Floats:
    result = np.zeros(len(biases), np.float32)
    for row in range(len(features)):
        if features[row]:  # Most are zero.
            feature = splat(features[row])
            for at in range(0, len(result), LANES):
                store(result, at, load(result, at) + feature * load(weights, row * len(result) + at))
    for at in range(0, len(result), LANES):
        store(result, at, larger(load(result, at) * load(steps, at) + load(biases, at), splat(floor)))
    return result
