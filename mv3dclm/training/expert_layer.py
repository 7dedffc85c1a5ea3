"""The experts of one view and scale as a torch module: the neurons run in the kernels, the objectives in torch."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from mv3dclm.fit.field import edge_matrices
from mv3dclm.fit.neurons import neuron_gradients, neuron_sums
from mv3dclm.fit.simd import padded
from mv3dclm.geometry.arrays import Floats, Ints
from mv3dclm.model.values import SUPPORT_PX, WINDOW_PX, ExpertSet
from mv3dclm.training.recipe import BankRecipe

_SOFTMAX_SIGMA_PX, _PAPER_SIGMA_PX = 0.55, 1.0
_SVR_EPSILON = 0.02


@dataclass(frozen=True, slots=True, eq=False)
class Windows:
    """m areas, as `cut_areas` gives them."""

    areas: Floats
    factors: Floats
    experts: Ints
    truth_px: Floats
    """(m, 2) where each point is, from its window's first pixel. Far outside if it is covered."""

    def ideal(self, sigma_px: float = _PAPER_SIGMA_PX) -> Floats:
        """(m, window²) Gaussians of height 1 around the truth."""
        apart_px = np.minimum(np.abs(np.arange(WINDOW_PX) - self.truth_px[..., None]), 5 * sigma_px)
        across, down = np.exp(-0.5 * (apart_px / sigma_px) ** 2).astype(np.float32).transpose(1, 0, 2)
        return np.asarray((down[:, :, None] * across[:, None]).reshape(len(across), -1))


class _NeuronSums(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, windows: Windows, is_linear: bool, drives: Floats, *values: torch.Tensor) -> torch.Tensor:
        weights, biases, gains = (padded(each.detach().numpy()) for each in values)
        inputs = windows.areas, windows.factors, windows.experts
        context.kept, context.neurons = (*inputs, gains, is_linear, drives), values[0].shape[-1]
        return torch.from_numpy(neuron_sums(*inputs, weights, np.ones_like(biases), biases, gains, is_linear, drives))

    @staticmethod
    def backward(context: Any, *slopes: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        arguments: list[Any] = [*context.kept, slopes[0].contiguous().numpy()]
        gradients = neuron_gradients(*arguments)
        return None, None, None, *(torch.from_numpy(each)[..., : context.neurons] for each in gradients)


def _whitening() -> torch.Tensor:
    """Weights are learned behind this, which removes a patch's mean and damps the slow waves that dominate it."""
    places = np.indices((SUPPORT_PX, SUPPORT_PX)).reshape(2, -1)
    centring = np.eye(SUPPORT_PX**2) - 1 / SUPPORT_PX**2
    covariance = centring @ np.exp(-np.hypot(*(places[:, :, None] - places[:, None])) / 6) @ centring
    variances, directions = np.linalg.eigh(covariance * SUPPORT_PX**2 / np.trace(covariance))
    return torch.tensor(centring @ (directions / np.sqrt(variances + 0.5)) @ directions.T, dtype=torch.float32)


class ExpertLayer(nn.Module):
    def __init__(self, point_count: int, recipe: BankRecipe) -> None:
        super().__init__()
        self.recipe, shape = recipe, (point_count, recipe.neurons)
        self._whitening, self._edge_matrices = _whitening(), torch.tensor(edge_matrices(WINDOW_PX), dtype=torch.float32)
        self._drives = np.zeros((0, 0, 0), np.float32)
        spread = 0.0 if recipe.objective == "svr" else 0.08
        self.raw_weights = nn.Parameter(spread * torch.randn(point_count, SUPPORT_PX**2, recipe.neurons))
        self.biases = nn.Parameter(
            torch.full(shape, {"softmax": -0.5, "likelihood": -1.5, "svr": 0.0}[recipe.objective])
        )
        signs = torch.where(torch.arange(recipe.neurons) % 2 == 0, 1.0, -1.0).expand(shape)
        self.raw_gains = nn.Parameter(signs.clone() if recipe.objective == "softmax" else torch.ones(shape))
        self.offsets = nn.Parameter(torch.full((point_count,), -3.0 * (recipe.objective != "likelihood")))
        self.logistic_slopes = nn.Parameter(torch.ones(point_count))
        self.log_edges = nn.Parameter(torch.tensor([-2.0, -2.5, -7.0]))

    def weights(self) -> torch.Tensor:
        return self._whitening @ self.raw_weights

    def edges(self) -> torch.Tensor:
        return torch.exp(self.log_edges) * self.recipe.edges

    def gains(self) -> torch.Tensor:
        return torch.softmax(self.raw_gains, dim=1) if self.recipe.objective == "likelihood" else self.raw_gains

    def sums(self, windows: Windows) -> torch.Tensor:
        if len(self._drives) < len(windows.areas):  # Kept, because fresh memory is slow.
            self._drives = padded(np.zeros((2 * len(windows.areas), WINDOW_PX**2, self.recipe.neurons), np.float32))
        values = self.weights(), self.biases, self.gains()
        sums: torch.Tensor = _NeuronSums.apply(windows, self.recipe.objective == "svr", self._drives, *values)
        return sums

    def loss(self, windows: Windows) -> torch.Tensor:
        """Summed over the windows."""
        objective = {"softmax": self._softmax, "likelihood": self._likelihood, "svr": self._svr}[self.recipe.objective]
        return objective(self.sums(windows), windows, torch.from_numpy(windows.experts))

    def _softmax(self, sums: torch.Tensor, windows: Windows, experts: torch.Tensor) -> torch.Tensor:
        """Cross-entropy over the window's pixels and one more class, with logit 0, for the point's absence."""
        wanted = torch.from_numpy(windows.ideal(_SOFTMAX_SIGMA_PX)) / (2 * np.pi * _SOFTMAX_SIGMA_PX**2)
        wanted /= wanted.sum(dim=1, keepdim=True).clamp(min=1)
        logits = sums + self.offsets[experts, None]
        return functional.softplus(torch.logsumexp(logits, dim=1)).sum() - (wanted * logits).sum()

    def _likelihood(self, sums: torch.Tensor, windows: Windows, experts: torch.Tensor) -> torch.Tensor:
        """The paper's -log P(y | X), less a constant, with Σ⁻¹ = 2Σα · M and α = exp(`raw_gains`)."""
        log_alphas = torch.logsumexp(self.raw_gains, dim=1)[experts]
        field = torch.eye(WINDOW_PX**2) + torch.tensordot(self.edges(), self._edge_matrices, 1)
        misses = torch.from_numpy(windows.ideal()) - sums @ torch.linalg.inv(field)
        energies = torch.exp(log_alphas) * (misses @ field * misses).sum(dim=1)
        return (energies - 0.5 * (WINDOW_PX**2 * log_alphas + torch.logdet(field))).sum()

    def _svr(self, sums: torch.Tensor, windows: Windows, experts: torch.Tensor) -> torch.Tensor:
        """The squared ε-insensitive loss and, apart from it, a logistic regression on the SVR's output."""
        wanted = torch.from_numpy(windows.ideal())
        regression = (torch.relu((0.1 * sums - wanted).abs() - _SVR_EPSILON) ** 2).sum()
        logits = sums.detach() * self.logistic_slopes[experts, None] + self.offsets[experts, None]
        return regression + functional.binary_cross_entropy_with_logits(logits, wanted, reduction="sum")

    @torch.no_grad()
    def stored(self, reliabilities: Floats) -> ExpertSet:
        weights, gains = self.weights().numpy(), self.gains()
        if self.recipe.objective == "svr":
            gains = gains * self.logistic_slopes[:, None]
        steps = np.abs(weights).max(axis=1) / 126 + 1e-12
        # Rounding the running sums keeps each neuron's sum at zero.
        whole = np.diff(np.rint(np.cumsum(weights / steps[:, None], axis=1)), axis=1, prepend=0)
        return ExpertSet(
            weights=(whole * (reliabilities > 0)[:, None, None]).astype(np.int8),
            weight_steps=steps,
            biases=self.biases.numpy().copy(),
            gains=gains.detach().numpy().copy(),
            offsets=self.offsets.numpy().copy(),
            edges=self.edges().numpy(),
            reliabilities=reliabilities.astype(np.float32),
        )
