"""The training loop of both networks, which goes on from its last checkpoint."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import nn

from mv3dclm.files import replacing
from mv3dclm.training.layers import Output

type Batch = tuple[np.ndarray, ...]
"""The (b, 1, h, w) pictures, and then what the loss compares with."""

_CHECKPOINT_EVERY_S = 30.0
_MATRIX_RATE, _OTHER_RATE, _DECAY, _MOMENTUM = 4e-3, 2e-3, 0.08, 0.92


def _orthogonalised(matrix: torch.Tensor) -> torch.Tensor:
    """The same singular vectors with values near 1, by Newton-Schulz steps (Muon; torch's takes no convolutions)."""
    is_tall = len(matrix) > matrix.shape[1]
    result = (matrix.T if is_tall else matrix) / (matrix.norm() + 1e-12)
    for _ in range(5):
        square = result @ result.T
        result = torch.addmm(
            result, torch.addmm(square, square, square, beta=-4.775, alpha=2.0315), result, beta=3.4445
        )
    return result.T if is_tall else result


def descend(
    network: nn.Sequential,
    batch: Callable[[Generator], Batch],
    loss: Callable[..., torch.Tensor],
    steps: int,
    seed: int,
    checkpoint: Path,
    until_share: float = 1.0,
) -> Iterator[float]:
    """Train in place, and yield the share done after each step."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    has_bfloat16 = device == "cuda" or bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    inner = [layer for layer in network[1:] if not isinstance(layer, Output)]
    matrices = [each for layer in inner for each in layer.parameters() if each.ndim > 1]
    others = [each for each in network.parameters() if not any(each is matrix for matrix in matrices)]
    adam = torch.optim.Adam(others, betas=(0.9, 0.98), fused=True)
    momenta = [torch.zeros_like(matrix) for matrix in matrices]
    state, done = network.state_dict() | {f"momentum{i}": each for i, each in enumerate(momenta)}, 0
    if checkpoint.exists():  # Adam's averages are not kept: they are back within tens of steps.
        with np.load(checkpoint) as saved:
            done = int(saved["done"])
            for name, tensor in state.items():
                tensor.copy_(torch.from_numpy(saved[name]))
    saved_s = time.monotonic()
    end = round(until_share * steps)
    for step in range(done, end):
        pictures, *truth = (torch.from_numpy(each).to(device) for each in batch(np.random.default_rng([seed, step])))
        rate = min((step - done + 1) / 40, 1.0, 1.5 * (1 - step / steps))
        with torch.autocast(device, torch.bfloat16, enabled=has_bfloat16):
            outputs = network(pictures.to(memory_format=torch.channels_last))
        network.zero_grad()
        loss(outputs, *truth).backward()
        adam.param_groups[0]["lr"] = _OTHER_RATE * rate
        adam.step()
        with torch.no_grad(), torch.autocast(device, torch.bfloat16, enabled=has_bfloat16):
            for matrix, momentum in zip(matrices, momenta, strict=True):
                assert matrix.grad is not None
                ahead = matrix.grad.lerp_(momentum.lerp_(matrix.grad, 1 - _MOMENTUM), _MOMENTUM).flatten(1)
                length = _MATRIX_RATE * rate * 0.2 * max(ahead.shape) ** 0.5  # As long as a step of Adam.
                matrix.mul_(1 - _DECAY * _MATRIX_RATE * rate).sub_(
                    _orthogonalised(ahead).reshape(matrix.shape), alpha=length
                )
        if step + 1 == end or time.monotonic() - saved_s > _CHECKPOINT_EVERY_S:
            with replacing(checkpoint) as scratch:
                arrays = {name: tensor.cpu().numpy() for name, tensor in state.items()}
                np.savez(scratch, allow_pickle=False, done=step + 1, **arrays)
            saved_s = time.monotonic()
        yield (step + 1) / steps
