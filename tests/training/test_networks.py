"""The networks' kernels against torch, and their training loop."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from torch import nn

from mv3dclm.fit.convnet import Network
from mv3dclm.training.descent import descend
from mv3dclm.training.layers import Output, convolutions, stored


def random_network(plan, dense_inputs=0):
    torch.manual_seed(0)
    dense = (nn.Flatten(), nn.Linear(dense_inputs, 40), nn.ReLU()) if dense_inputs else ()
    output = Output(40 if dense else plan[-1][0], [2, 1, 0.5], [1, 0, -1], is_dense=bool(dense))
    network = nn.Sequential(*convolutions(plan), *dense, output)
    nn.init.normal_(output.dense.weight)
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.running_mean.normal_(0, 0.1), layer.running_var.uniform_(0.2, 0.5)
    return network.eval()


@pytest.mark.parametrize(
    ("plan", "shape", "dense_inputs"),
    [
        (((16, 2), (16, 1), (48, 2), (48, 1)), (37, 53), 0),
        (((16, 2), (16, 2)), (3, 1), 0),
        (((16, 2), (32, 2), (128, 2), (128, 1)), (32, 32), 128 * 16),
    ],
)
def test_a_stored_network_answers_as_torch_does_but_for_rounding(plan, shape, dense_inputs):
    network, grey = random_network(plan, dense_inputs), np.random.default_rng(0).standard_normal(shape, np.float32)
    with torch.no_grad():
        wanted = network(torch.from_numpy(grey)[None, None])[0].numpy()
    assert_allclose(Network(stored(network))(grey), wanted, atol=0.02 * abs(wanted).max())


def test_descent_learns_and_goes_on_from_its_checkpoint(tmp_path):
    def batch(rng):
        pictures = rng.standard_normal((32, 1, 4, 4), np.float32)
        return pictures, pictures.reshape(32, -1)[:, 5:8].copy()

    def steps(network, until_share):
        return list(descend(network, batch, nn.functional.mse_loss, 300, 0, tmp_path / "checkpoint.npz", until_share))

    def error(network):
        pictures, wanted = map(torch.from_numpy, batch(np.random.default_rng(1)))
        return nn.functional.mse_loss(network.cpu().eval()(pictures), wanted).item()

    first, second = (random_network(((16, 1),), 16 * 16) for _ in range(2))
    untrained = error(first)
    assert len(steps(first, 0.5)) == 150
    assert steps(second, 0.5) == [] and error(second) == error(first)
    assert len(steps(second, 1.0)) == 150
    assert error(second) < min(error(first), 0.1 * untrained)
