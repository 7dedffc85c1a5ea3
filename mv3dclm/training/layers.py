"""The few layers that both networks are made of, and their ONNX form."""

from collections.abc import Sequence

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import nn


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
def as_onnx(network: nn.Sequential, input_shape: Sequence[int | str]) -> bytes:
    nodes: list[onnx.NodeProto] = []
    constants: list[onnx.TensorProto] = []

    def add(kind: str, *inputs: str | torch.Tensor, **attributes: object) -> str:
        names = []
        for each in inputs:
            if isinstance(each, torch.Tensor):
                constants.append(numpy_helper.from_array(np.array(each.cpu().numpy(), order="C"), f"c{len(constants)}"))
            names.append(each if isinstance(each, str) else constants[-1].name)
        nodes.append(helper.make_node(kind, names, [f"v{len(nodes)}"], None, None, None, None, **attributes))
        return nodes[-1].output[0]

    value = "grey"
    for layer in network:
        if isinstance(layer, Convolution):
            fused = nn.utils.fuse_conv_bn_eval(layer.convolve.eval(), layer.normalise.eval())
            assert fused.bias is not None
            result = add(
                "Conv", value, fused.weight, fused.bias, kernel_shape=[3, 3], strides=fused.stride, pads=[1] * 4
            )
            value = add("Relu", add("Add", result, value) if layer.is_residual else result)
        elif isinstance(layer, Output):
            weight, bias = layer.dense.weight * layer.scales[:, None], layer.dense.bias * layer.scales + layer.offsets
            if layer.is_dense:
                value = add("Gemm", value, weight, bias, transB=1)
            else:
                value = add("Conv", value, weight[..., None, None], bias, kernel_shape=[1, 1])
        elif isinstance(layer, nn.Linear):
            value = add("Gemm", value, layer.weight, layer.bias, transB=1)
        else:
            value = add({nn.Flatten: "Flatten", nn.ReLU: "Relu"}[type(layer)], value)
    ends = [
        helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, s) for n, s in (("grey", input_shape), (value, None))
    ]
    graph = helper.make_graph(nodes, "network", ends[:1], ends[1:], constants)
    return bytes(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]).SerializeToString())
