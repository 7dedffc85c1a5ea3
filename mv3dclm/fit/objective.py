"""What an optimiser is given: patches that move with a step, the template that they should match, and a prior."""

import math
from typing import NamedTuple, Protocol

import numpy as np

from mv3dclm.fit.rlms import Prior
from mv3dclm.fit.strips import sample, slopes
from mv3dclm.geometry.arrays import Floats, kernel

_LEAST_ENERGY, _LEAST_SHARE = 1e-12, 0.01


class Optimiser(Protocol):
    def __call__(self, objective: Objective, /) -> Floats:
        """One iteration: the (`objective.size`,) step to take. A step of zeros is the present fit."""


class Match(NamedTuple):
    """m patches of side p, and what they should look like."""

    pictures: Floats
    """(1, h, w) or (m, h, w) float32."""
    corners_px: Floats
    """(m, 2) where the patches begin."""
    motion_px: Floats
    """(m, 2, size) float32: how far each patch moves with each number of a step."""
    template: Floats
    """(m, p, p) float32."""
    weights: Floats
    """(m, p, p) float32 weights of the squared errors; 0 for background and for hidden points."""


class Gaussian(NamedTuple):
    """The cost ½ sᵀ precision s - pull · s of a step s."""

    precision: Floats
    pull: Floats

    @classmethod
    def of(cls, prior: Prior, places_mm: Floats, jacobian: Floats) -> Gaussian:
        precision, pull = np.diag(prior.step_precisions), prior.step_precisions * prior.step
        if prior.anchor_precisions.any():
            _add_anchors(jacobian, prior.anchor_precisions, prior.anchors_mm - places_mm, precision, pull)
        return cls(precision, pull)


class Linearised(NamedTuple):
    """Products, under the weights, of the patches g, the template t, and the Jacobian J of g by a step."""

    jj: Floats
    jg: Floats
    jt: Floats
    gg: float
    gt: float


class Objective:
    """A step turns the head (3 radians), shifts it (3 millimetres) and changes each mode of the shape.

    Both costs are negative log-probabilities that include the prior, and have the same curvature at a perfect match.
    """

    def __init__(self, match: Match, prior: Gaussian) -> None:
        self.match, self.prior, self.size = match, prior, len(prior.pull)
        self.evaluations = 0
        """How often the patches were sampled."""
        self.template_energy = float(np.vdot(match.weights * match.template, match.template)) + _LEAST_ENERGY

    def squared_error(self, step: Floats) -> float:
        gg, gt, prior_cost = _products(self._counted(step), *self.match, *self.prior)
        return (gg - 2 * gt + self.template_energy) / 2 + prior_cost

    def correlation_cost(self, step: Floats) -> float:
        """Falls as the normalised cross-correlation of all the patches with the template rises."""
        gg, gt, prior_cost = _products(self._counted(step), *self.match, *self.prior)
        correlation = gt / (gg * self.template_energy) ** 0.5
        return -self.template_energy * _soft_log(correlation) + prior_cost

    def linearised(self, step: Floats, *, by_template: bool = False) -> Linearised:
        """`by_template` takes J from the template's slopes, which the patches share at a match but for their noise."""
        pictures, corners_px, motion_px, template, weights = self.match
        patches = sample(pictures, corners_px + motion_px @ self._counted(step), template.shape[1])
        moments = _moments(slopes(template if by_template else patches), patches, template, weights)
        rows, weighted = motion_px.reshape(-1, self.size).astype(float), weights * patches
        jj = rows.T @ (moments[:, :, :2] @ motion_px).reshape(rows.shape)
        jg, jt = moments[:, :, 2:].reshape(-1, 2).T @ rows
        return Linearised(jj, jg, jt, float(np.vdot(weighted, patches)), float(np.vdot(weighted, template)))

    def subspace(self, count: int) -> tuple[Floats, Floats]:
        """For searches without derivatives: a step to start from, and up to `count` directions to search along.

        They are the independent motions that the prior leaves most open, each scaled to move the patches by one
        pixel. Along all other motions, the start has already followed the prior.
        """
        _, _, motion_px, template, weights = self.match
        stiffness = (weights[:, None] * slopes(template) ** 2).sum(axis=(2, 3)).mean(axis=1).repeat(2) + _LEAST_ENERGY
        rows = motion_px.reshape(-1, self.size).astype(float)
        seen = rows.T * stiffness @ rows
        whitening = np.linalg.inv(np.linalg.cholesky(seen + self.prior.precision))
        shares, turn = np.linalg.eigh(whitening @ seen @ whitening.T)
        directions, shares = turn.T[::-1] @ whitening, shares[::-1]
        count = int(np.sum(shares[:count] > _LEAST_SHARE).clip(1))
        rest = directions[count:]
        per_px = np.sqrt(stiffness.sum() / 2 / np.maximum(shares[:count], 0.1))
        return rest @ self.prior.pull @ rest, directions[:count] * per_px[:, None]

    def _counted(self, step: Floats) -> Floats:
        self.evaluations += 1
        if (step := np.asarray(step, float)).shape != (self.size,):
            raise ValueError(f"a step has {self.size} numbers, not the shape {step.shape}")
        return step


def _soft_log(correlation: float) -> float:
    """The logarithm, continued by its tangent below 0.05."""
    return math.log(correlation) if correlation > 0.05 else math.log(0.05) + correlation / 0.05 - 1


@kernel
def _add_anchors(jacobian: Floats, precisions: Floats, misses_mm: Floats, precision: Floats, pull: Floats) -> None:
    """Not by BLAS, which shares a product of this size among threads, and on a busy machine waits for them."""
    for point in range(len(jacobian)):
        for axis in range(2):
            row = jacobian[point, axis]
            for i in range(len(row)):
                weighted, sums = precisions[point, axis] * row[i], precision[i]
                pull[i] += weighted * misses_mm[point, axis]
                for j in range(len(row)):
                    sums[j] += weighted * row[j]


@kernel
def _products(
    step: Floats,
    pictures: Floats,
    corners_px: Floats,
    motion_px: Floats,
    template: Floats,
    weights: Floats,
    precision: Floats,
    pull: Floats,
) -> tuple[float, float, float]:
    moved_px, prior_cost = corners_px.copy(), 0.0
    for patch in range(len(moved_px)):
        for axis in range(2):
            travel = 0.0
            for i in range(len(step)):
                travel += motion_px[patch, axis, i] * step[i]
            moved_px[patch, axis] += travel
    for i in range(len(step)):
        force = 0.0
        for j in range(len(step)):
            force += precision[i, j] * step[j]
        prior_cost += step[i] * (force / 2 - pull[i])
    g, t, w = sample(pictures, moved_px, template.shape[1]).ravel(), template.ravel(), weights.ravel()
    gg, gt = _LEAST_ENERGY, 0.0
    for pixel in range(len(g)):
        weighted = w[pixel] * g[pixel]
        gg += weighted * g[pixel]
        gt += weighted * t[pixel]
    return gg, gt, prior_cost


@kernel
def _moments(gradients: Floats, patches: Floats, template: Floats, weights: Floats) -> Floats:
    """(m, 2, 4): each patch's two slopes times both slopes, times the patch and times the template."""
    moments = np.empty((len(patches), 2, 4))
    for patch in range(len(patches)):
        across, down = gradients[patch, 0].ravel(), gradients[patch, 1].ravel()
        g, t, w = patches[patch].ravel(), template[patch].ravel(), weights[patch].ravel()
        for axis in range(2):
            own = down if axis else across
            by_across = by_down = by_g = by_t = np.float32(0)
            for pixel in range(len(g)):
                slope = w[pixel] * own[pixel]
                by_across, by_down = by_across + slope * across[pixel], by_down + slope * down[pixel]
                by_g, by_t = by_g + slope * g[pixel], by_t + slope * t[pixel]
            moments[patch, axis] = by_across, by_down, by_g, by_t
    return moments
