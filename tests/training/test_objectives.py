"""The experts' objectives, and their gradients through the kernels, against independent answers."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal

from mv3dclm.fit.experts import Neurons
from mv3dclm.fit.field import edge_matrices
from mv3dclm.fit.neurons import cut_areas
from mv3dclm.training.expert_layer import ExpertLayer, Windows
from mv3dclm.training.recipe import BankRecipe


@pytest.fixture
def windows():
    rng = np.random.default_rng(0)
    areas = cut_areas(rng.integers(0, 256, (40, 40), np.uint8), rng.integers(0, 19, (4, 2)), 11, 128.0, 70.0)
    return Windows(*areas, np.array([0, 1, 1, 0]), rng.uniform(2, 8, (4, 2)))


def layer_for(objective, neurons=7):
    torch.manual_seed(0)
    layer = ExpertLayer(2, BankRecipe(objective=objective, neurons=neurons, shared_faces=1, own_faces=1, edges=True))
    with torch.no_grad():
        for values in layer.parameters():
            values += 0.1 * torch.randn_like(values)
    return layer


@pytest.mark.parametrize(
    ("objective", "name"),
    [
        *(("likelihood", name) for name in ("raw_weights", "biases", "raw_gains", "log_edges")),
        *(("softmax", name) for name in ("raw_weights", "biases", "raw_gains", "offsets")),
    ],
)
def test_gradients_match_finite_differences(windows, objective, name):
    layer = layer_for(objective)
    layer.loss(windows).backward()
    values = getattr(layer, name)
    start, direction = values.detach().clone(), values.grad / values.grad.norm() + 0.5 * torch.randn_like(values)
    direction = direction / direction.norm() + values.grad / values.grad.norm()

    @torch.no_grad()
    def loss_at(step):
        values.copy_(start + step * direction)
        return float(layer.loss(windows))

    assert float((values.grad * direction).sum()) == pytest.approx((loss_at(0.01) - loss_at(-0.01)) / 0.02, rel=0.01)


@torch.no_grad()
def test_the_likelihood_is_the_papers_gaussian(windows):
    layer = layer_for("likelihood")
    alphas, expected = np.exp(layer.raw_gains.numpy().astype(float)).sum(axis=1), 0.0
    for expert, mean_output, ideal in zip(windows.experts, layer.sums(windows).numpy(), windows.ideal(), strict=True):
        b_and_c = np.tensordot(alphas[expert] * layer.edges().numpy(), edge_matrices(11), 1)
        sigma = np.linalg.inv(2 * (alphas[expert] * np.eye(121) + b_and_c))
        expected -= multivariate_normal(sigma @ (2 * alphas[expert] * mean_output), sigma).logpdf(ideal)
    assert float(layer.loss(windows)) + 4 * 121 / 2 * np.log(np.pi) == pytest.approx(expected, abs=0.02)


@torch.no_grad()
def test_stored_experts_respond_as_trained_and_in_a_mirror(windows):
    layer = layer_for("softmax", 32)
    odds = np.exp((layer.sums(windows) + layer.offsets[windows.experts, None]).numpy())
    stored = layer.stored(np.ones(2))
    maps = Neurons.of(stored, "softmax").maps(windows.areas, windows.factors, windows.experts)
    assert_allclose(maps, odds / (1 + odds.sum(axis=1, keepdims=True)), rtol=0.08)
    flipped = windows.areas[:, :, ::-1].copy(), windows.factors.reshape(4, 11, 11)[:, :, ::-1].reshape(4, 121).copy()
    mirrored = Neurons.of(stored, "softmax", (1, 0)).maps(*flipped, 1 - windows.experts)
    assert_allclose(mirrored.reshape(4, 11, 11)[:, :, ::-1], maps.reshape(4, 11, 11), rtol=1e-3)
