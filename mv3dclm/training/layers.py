"""The few layers that both networks are made of, and their stored form."""

from collections.abc import Sequence

import torch
from torch import nn

from mv3dclm.model.values import Layer


class Convolution(nn.Module):
    """3×3 with batch normalisation and ReLU. It adds to its input where the shapes allow."""

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.convolve = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.normalise = nn.BatchNorm2d(outputs)
        self.is_residual = inputs == outputs and stride == 1
        nn.init.constant_(self.normalise.weight, 0.5 if self.is_residual else 1)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        result = self.normalise(self.convolve(features))
        return torch.relu_(result + features if self.is_residual else result)


class Output(nn.Module):
    """A 1×1 convolution or a dense layer in full precision, whose outputs have their own scales and offsets."""

    scales: torch.Tensor
    offsets: torch.Tensor

    def __init__(self, inputs: int, scales: Sequence[float], offsets: Sequence[float], *, is_dense: bool) -> None:
        super().__init__()
        self.dense, self.is_dense = nn.Linear(inputs, len(scales)), is_dense
        nn.init.zeros_(self.dense.weight)
        nn.init.zeros_(self.dense.bias)
        self.register_buffer("scales", torch.tensor(scales, dtype=torch.float32))
        self.register_buffer("offsets", torch.tensor(offsets, dtype=torch.float32))

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        """The outputs are on the last axis."""
        with torch.autocast(features.device.type, enabled=False):
            return torch.addcmul(self.offsets, self.dense(features.float().movedim(1, -1)), self.scales)


def convolutions(plan: Sequence[tuple[int, int]]) -> list[nn.Module]:
    """From one grey channel through layers of these widths and strides."""
    inputs = (1, *(width for width, _ in plan))
    return [Convolution(before, width, stride) for before, (width, stride) in zip(inputs, plan, strict=False)]


@torch.no_grad()
def stored(network: nn.Sequential) -> tuple[Layer, ...]:
    layers: list[Layer] = []

    def add(weights: torch.Tensor, biases: torch.Tensor | None, stride: int = 1, is_residual: bool = False) -> None:
        assert biases is not None
        layers.append(Layer.of(weights.cpu().numpy(), biases.cpu().numpy(), stride, is_residual=is_residual))

    for layer in network:
        if isinstance(layer, Convolution):
            fused = nn.utils.fuse_conv_bn_eval(layer.convolve.eval(), layer.normalise.eval())
            add(fused.weight.permute(2, 3, 1, 0), fused.bias, fused.stride[0], layer.is_residual)
        elif isinstance(layer, Output):
            weights = layer.dense.weight.T * layer.scales
            add(weights if layer.is_dense else weights[None, None], layer.dense.bias * layer.scales + layer.offsets)
        elif isinstance(layer, nn.Linear):  # Torch flattens channel by channel, and the kernels place by place.
            add(layer.weight.unflatten(1, (len(layers[-1].biases), -1)).mT.flatten(1).T, layer.bias)
    return tuple(layers)
