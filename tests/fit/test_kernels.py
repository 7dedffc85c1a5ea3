"""The compiled kernels against plain NumPy, and the Jacobian against finite differences."""

import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import expit

from mv3dclm.fit.field import spreading
from mv3dclm.fit.neurons import WINDOWS_PX, cut_areas, neuron_sums
from mv3dclm.fit.projection import RIGID, Projector, moved
from mv3dclm.fit.rlms import Prior, Responses, mean_shifts, rlms_step
from mv3dclm.fit.simd import padded
from mv3dclm.geometry.outline import CANDIDATES
from mv3dclm.geometry.scheme import Scheme
from mv3dclm.geometry.shape import Fit, ShapeModel
from mv3dclm.geometry.views import ViewAngles, pose_from_view


def sigmoid(z):
    t = np.clip(z / 3, -1, 1)
    return 0.5 + 0.75 * t - 0.25 * t**3


def test_the_sigmoid_is_near_the_logistic_function():
    z = np.linspace(-10, 10, 999)
    assert np.abs(sigmoid(z) - expit(z)).max() < 0.06


@pytest.mark.parametrize("window", WINDOWS_PX)
@pytest.mark.parametrize(("neurons", "is_linear"), [(1, True), (7, False), (32, False), (48, False)])
def test_neuron_sums_match_numpy(window, neurons, is_linear):
    rng = np.random.default_rng(window)
    canvas, corners, experts = rng.integers(0, 256, (50, 60), np.uint8), rng.integers(0, 29, (5, 2)), np.arange(5) % 3
    weights = rng.normal(0, 0.2, (3, 121, neurons))
    weights -= weights.mean(axis=1, keepdims=True)
    biases, gains = rng.normal(size=(2, 3, neurons))
    drives = padded(np.zeros((1, window**2, neurons)))
    areas = cut_areas(canvas, corners, window, 120.0, 70.0)
    sums = neuron_sums(
        *areas, experts, padded(weights), padded(biases**0), padded(biases), padded(gains), is_linear, drives
    )
    for (x, y), expert, found in zip(corners, experts, sums, strict=True):
        patches = sliding_window_view(canvas / 70, (11, 11))[y : y + window, x : x + window].reshape(-1, 121)
        patches = (patches - patches.mean(1, keepdims=True)) / np.sqrt(patches.var(1, keepdims=True) + 0.12**2)
        z = patches @ weights[expert] + biases[expert]
        assert_allclose(found, (z if is_linear else sigmoid(z)) @ gains[expert], atol=2e-4)


def test_neuron_sums_match_numpy_on_a_processor_without_wide_vectors():
    case = f"{__file__}::test_neuron_sums_match_numpy[32-False-11]"
    plain = os.environ | {"NUMBA_CPU_NAME": "generic"}
    run = subprocess.run([sys.executable, "-m", "pytest", "-q", "--noconftest", case], env=plain, capture_output=True)
    assert run.returncode == 0, run.stdout.decode()


def mean_shift(maps, which, x_px, y_px, sigma_px):
    return mean_shifts(padded(maps[which, ..., None]), padded(np.array([[x_px], [y_px]])), sigma_px)[:, 0]


@pytest.mark.parametrize("at", [(4.5, 3.0), (-1.2, 9.7), (5.0, 5.0)])
def test_mean_shift_matches_numpy(at):
    response = np.random.default_rng(0).random((11, 11), np.float32)
    offsets = np.indices(response.shape)[::-1].reshape(2, -1).T - at
    weights = response.ravel() * np.exp(-(offsets**2).sum(axis=1) / (2 * 1.5**2))
    expected = (*(weights @ offsets / weights.sum()), weights.sum() / (2 * np.pi * 1.5**2))
    assert_allclose(mean_shift(response[None], 0, *at, 1.5), expected, atol=2e-3)


def test_the_fields_mean_minimises_the_papers_energy():
    side, (near, diagonal, sparse) = 5, (0.3, 0.1, 0.02)
    drive, nodes = np.random.default_rng(1).random(side**2), list(np.ndindex(side, side))
    apart = np.array([[(abs(a[0] - b[0]), abs(a[1] - b[1])) for a in nodes] for b in nodes])
    steps = apart.sum(axis=2)

    def energy(y):
        similarity = (near * (steps == 1) + diagonal * (apart == 1).all(axis=2)) * (y - y[:, None]) ** 2
        sparsity = sparse * ((steps >= 4) & (steps <= 6)) * (y + y[:, None]) ** 2
        return ((y - drive) ** 2).sum() + 0.5 * (similarity + sparsity).sum()

    assert_allclose(spreading(np.array([near, diagonal, sparse]), side) @ drive, minimize(energy, drive).x, atol=1e-4)


@pytest.fixture
def head():
    """Its outline's candidates lie far apart in a row, so that a small step does not change the choice."""
    rng, scheme = np.random.default_rng(2), Scheme(name="nine", count=9, outline=(0, 1, 2))
    points_mm = np.vstack([[(-70, 0, 30), (-50, 50, 10), (30, 70, 0)], rng.normal(0, 40, (6, 3))])
    tracks_mm = points_mm[:3, None] + np.arange(CANDIDATES)[:, None] * (-20, 30, -25)
    mean_mm = np.vstack([points_mm, *tracks_mm])
    modes_mm = rng.normal(0, 2, (33, 3, 5))
    shape = ShapeModel(mean_mm=mean_mm.astype("f4"), modes_mm=modes_mm.astype("f4"), identity_count=2)
    fit = Fit(pose_from_view(ViewAngles(50, -20, 10), np.array([20.0, -30, 900])), rng.normal(size=5))
    return Projector(shape, scheme), fit


def test_the_jacobian_matches_finite_differences(head):
    projector, fit = head
    places_mm, jacobian = projector.linearise(fit, 850.0)
    points_mm = fit.pose.apply(projector.points_head_mm(fit)[1])
    assert_allclose(places_mm, 850 * points_mm[:, :2] / points_mm[:, 2:], atol=1e-9)
    for parameter, step in enumerate(np.diag([1e-4] * 3 + [1e-2] * 8)):
        ahead, behind = (projector.linearise(moved(fit, sign * step), 850.0)[0] for sign in (1, -1))
        assert_allclose(jacobian[..., parameter], (ahead - behind) / (2 * step[parameter]), rtol=2e-3, atol=5e-3)


def test_one_step_is_the_papers_update(head):
    projector, fit = head
    rng, (places_mm, jacobian) = np.random.default_rng(3), projector.linearise(fit, 900.0)
    maps, weights = rng.random((9, 11, 11), np.float32) ** 8, rng.random(9)
    inverse_variances, parameters = np.r_[np.zeros(RIGID), rng.uniform(1, 3, 5)], np.r_[np.zeros(RIGID), fit.shape]
    prior = Prior(np.zeros((9, 2)), np.zeros((9, 2)), -parameters, inverse_variances)
    step, _ = rlms_step(places_mm, jacobian, prior, Responses(np.arange(9), maps, places_mm - 10, weights, 2.0), 1.5)
    v = 2.0 * np.array([mean_shift(maps, point, 5.0, 5.0, 1.5)[:2] for point in range(9)]).ravel()
    j, w, r = jacobian.reshape(18, -1).astype(float), np.diag(weights.repeat(2)), (1.5 * 2.0) ** 2
    expected = np.linalg.solve(
        j.T @ w @ j + r * np.diag(inverse_variances), j.T @ w @ v - r * inverse_variances * parameters
    )
    assert_allclose(step, expected, rtol=1e-2, atol=1e-3)


def test_a_point_that_its_expert_cannot_find_lets_go(head):
    projector, fit = head
    places_mm, jacobian = projector.linearise(fit, 900.0)
    maps = np.zeros((9, 11, 11), np.float32)
    maps[1:, 5, 5], maps[0, 5, 8] = 1, 1e-4
    prior = Prior(np.zeros((9, 2)), np.zeros((9, 2)), np.zeros(11), np.ones(11))
    responses = Responses(np.arange(9), maps, places_mm - 10, np.ones(9), 2.0)
    pulled, robust = (
        jacobian[0] @ rlms_step(places_mm, jacobian, prior, responses, 1.0, 9, d)[0] for d in (1e-30, 2e-3)
    )
    assert pulled[0] > 1
    assert np.abs(robust).max() < 0.01
