"""The PCA templates, their objective and its optimisers, against planted and independent answers."""

import re
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import gaussian_filter, map_coordinates
from scipy.optimize import minimize

from mv3dclm.errors import InputError
from mv3dclm.files import shipped
from mv3dclm.fit.belief import Belief
from mv3dclm.fit.clm import Effort
from mv3dclm.fit.methods import refiner
from mv3dclm.fit.objective import Gaussian, Match, Objective
from mv3dclm.fit.optimisers import OPTIMISERS, load_optimiser
from mv3dclm.fit.rlms import Prior
from mv3dclm.fit.search import Search
from mv3dclm.fit.sight import Picture
from mv3dclm.fit.strips import sample, slopes
from mv3dclm.fit.templates import Appearance, Templates
from mv3dclm.geometry.camera import Camera
from mv3dclm.geometry.pose import Pose
from mv3dclm.geometry.shape import Fit
from mv3dclm.geometry.views import FRONTAL_VIEW, VIEWS_DEG
from mv3dclm.model.file import load_model

PATCHES, SIDE_PX, SIZE = 8, 20, 5
PLANTED = np.array([0.6, -0.5, 0.4, 0.3, -0.7])
NO_PRIOR = Gaussian(1e-9 * np.eye(SIZE), np.zeros(SIZE))


def cut(match, step, order=1):
    """The patches after a step, by SciPy."""
    rows, columns = np.indices((SIDE_PX, SIDE_PX))
    corners_px = match.corners_px + match.motion_px @ step
    return np.array([map_coordinates(match.pictures[0], [rows + y, columns + x], order=order) for x, y in corners_px])


def planted_match(gain=1.0, blur_px=4):
    """The template is what the patches show after the step `PLANTED`, before the picture is multiplied by `gain`."""
    rng = np.random.default_rng(0)
    picture = gaussian_filter(rng.standard_normal((1, 120, 120)), (0, blur_px, blur_px))
    weights = np.zeros((PATCHES, SIDE_PX, SIDE_PX), np.float32)
    weights[:, 1:-1, 1:-1] = rng.uniform(0.5, 1.5, (PATCHES, SIDE_PX - 2, SIDE_PX - 2))
    motion_px = rng.normal(0, 0.7, (PATCHES, 2, SIZE)).astype(np.float32)
    match = Match(np.float32(picture / picture.std()), rng.uniform(15, 85, (PATCHES, 2)), motion_px, None, weights)
    return match._replace(template=cut(match, PLANTED), pictures=match.pictures * np.float32(gain))


def iterated(optimiser, match, prior=NO_PRIOR, iterations=4):
    total = np.zeros(SIZE)
    for _ in range(iterations):
        here = match._replace(corners_px=match.corners_px + match.motion_px @ total)
        total += optimiser(Objective(here, Gaussian(prior.precision, prior.pull - prior.precision @ total)))
    return total


def test_patches_and_slopes_match_scipy_and_numpy():
    match = planted_match()
    patches = sample(match.pictures, match.corners_px, SIDE_PX)
    assert_allclose(patches, cut(match, np.zeros(SIZE)), atol=1e-5)
    assert_allclose(slopes(patches), np.stack(np.gradient(patches, axis=(2, 1)), axis=1), atol=1e-6)


@pytest.mark.parametrize("place_px", [-1e9, 1e9, np.nan, np.inf])
def test_a_patch_never_leaves_its_picture(place_px):
    pictures = np.full((3, 30, 30), np.nan, np.float32)
    pictures[1] = 7
    assert_allclose(sample(pictures[1:2], np.full((1, 2), place_px), SIDE_PX), 7)


def test_costs_match_their_formulas():
    match, step = planted_match(), np.array([0.2, 0.1, -0.3, 0.5, 0.0])
    prior = Gaussian(np.diag([1.0, 20, 300, 40, 5]), np.array([3.0, -2, 1, 0, 5]))
    g, t, w = cut(match, step), match.template, match.weights
    prior_cost = step @ prior.precision @ step / 2 - prior.pull @ step
    correlation = np.sum(w * g * t) / np.sqrt(np.sum(w * g * g) * np.sum(w * t * t))
    objective = Objective(match, prior)
    assert objective.squared_error(step) == pytest.approx(np.sum(w * (g - t) ** 2) / 2 + prior_cost, rel=1e-4)
    assert objective.correlation_cost(step) == pytest.approx(prior_cost - np.sum(w * t * t) * np.log(correlation), 1e-4)
    assert objective.evaluations == 2


def test_the_prior_is_the_quadratic_of_its_anchors_and_its_step():
    rng = np.random.default_rng(1)
    places_mm, jacobian = rng.normal(size=(6, 2)), rng.normal(size=(6, 2, SIZE))
    prior = Prior(rng.normal(size=(6, 2)), rng.random((6, 2)), rng.normal(size=SIZE), rng.random(SIZE))

    def cost(step):
        anchored = np.sum(prior.anchor_precisions * (places_mm + jacobian @ step - prior.anchors_mm) ** 2)
        return (anchored + prior.step_precisions @ (step - prior.step) ** 2) / 2

    precision, pull = Gaussian.of(prior, places_mm, jacobian)
    for step in rng.normal(size=(3, SIZE)):
        assert step @ precision @ step / 2 - pull @ step == pytest.approx(cost(step) - cost(0 * step))


@pytest.mark.parametrize(("step", "by_template"), [(0.3 * PLANTED, False), (PLANTED, True)])
def test_the_analytic_jacobian_matches_finite_differences(step, by_template):
    match = planted_match(blur_px=8)  # Smooth, and sampled by splines, since bilinear samples have kinks.
    jacobian = np.array(
        [(cut(match, step + h, 3) - cut(match, step - h, 3)).ravel() / 0.02 for h in np.eye(SIZE) / 100]
    )
    g, t, w = cut(match, step).ravel(), match.template.ravel(), match.weights.ravel()
    at = Objective(match, NO_PRIOR).linearised(step, by_template=by_template)
    for found, other in (at.jj, jacobian.T), (at.jg, g), (at.jt, t):
        expected = (jacobian * w) @ other
        assert_allclose(found, expected, atol=0.03 * np.abs(expected).max())
    assert_allclose([at.gg, at.gt], [w * g @ g, w * g @ t], rtol=1e-4)


@pytest.mark.parametrize("name", OPTIMISERS)
def test_four_iterations_find_the_planted_step_whatever_the_masked_patches_show(name):
    match = planted_match()
    match.template[:2], match.weights[:2] = 50 * match.template[2:4], 0
    assert_allclose(iterated(OPTIMISERS[name], match), PLANTED, atol=0.01)


@pytest.mark.parametrize("name", ["fastncc", "powell", "nelder-mead"])
@pytest.mark.parametrize("gain", [0.2, 4.0])
def test_correlation_ignores_the_contrast(name, gain):
    assert_allclose(iterated(OPTIMISERS[name], planted_match(gain)), PLANTED, atol=0.01)


def test_one_step_of_fastncc_maximises_the_linearised_correlation():
    match = planted_match(gain=3)
    patches = cut(match, np.zeros(SIZE))
    jacobian = np.einsum("payx,pas->pyxs", np.stack(np.gradient(match.template, axis=(2, 1)), 1), match.motion_px)

    def cost(step):
        t = match.template - jacobian @ step
        return -np.sum(match.weights * patches * t) / np.sqrt(np.sum(match.weights * t * t))

    assert_allclose(iterated(OPTIMISERS["fastncc"], match, iterations=1), minimize(cost, 0 * PLANTED).x, atol=1e-3)


@pytest.mark.parametrize("name", OPTIMISERS)
def test_all_optimisers_strike_the_same_balance_with_the_prior(name):
    match, prior = planted_match(), Gaussian(60 * np.eye(SIZE), np.zeros(SIZE))
    best = minimize(Objective(match, prior).squared_error, PLANTED, method="Powell").x
    assert np.linalg.norm(best - PLANTED) > 0.3
    assert_allclose(iterated(OPTIMISERS[name], match, prior), best, atol=0.04)


@pytest.mark.parametrize("name", OPTIMISERS)
def test_with_nothing_to_see_the_step_follows_the_prior(name):
    match = planted_match()
    match.weights[:] = 0
    assert_allclose(iterated(OPTIMISERS[name], match, Gaussian(2 * np.eye(SIZE), 2 * PLANTED)), PLANTED, atol=0.05)


def test_an_appearance_model_synthesises_unseen_strips_of_its_planted_modes():
    from mv3dclm.training.templates import appearance_model

    rng = np.random.default_rng(2)
    mean, *modes = rng.standard_normal((4, 3, SIDE_PX, SIDE_PX))
    unseen, *strips = np.float32(mean + np.tensordot(rng.standard_normal((81, 3)), modes, 1))
    mask = np.ones_like(unseen)
    mask[:, :8] = 0
    model = Appearance.of(appearance_model(np.arange(3), np.array(strips), mask, most_modes=10))
    assert len(model.modes) == 3
    with_background = np.where(mask > 0, unseen, np.float32(9))
    assert_allclose(model.synthesise(with_background, model.mask), unseen, atol=0.08)


def test_the_shipped_model_has_45_masked_appearance_models_within_40_mb():
    model = load_model()
    templates, wanted = Templates(model), set(model.scheme.template_points)
    assert shipped("face.mv3dclm").stat().st_size <= 40e6
    for scale in range(3):
        views = {VIEWS_DEG[view]: templates.appearance(view, scale) for view in range(15)}
        assert views[0, 0].mean.shape == (25, 20, 20)
        assert len({each.mean.tobytes() for each in views.values()}) == 15
        assert all(set(each.points.tolist()) <= wanted for each in views.values())
        left, right = views[60, 0], views[-60, 0]
        assert 36 not in left.points and 45 in left.points, "the far eye's outer corner is hidden"
        assert 45 not in right.points and 36 in right.points
        assert_array_equal(left.mean, right.mean[..., ::-1])
    side = templates.appearance(VIEWS_DEG.index((60, 0)), 1)
    nose = side.mask[side.points.tolist().index(30)]
    assert nose[:, 0].max() == 0 and nose[:, -1].min() > 0.5, "in profile the background lies before the nose"
    assert_array_equal(Templates(model, single_view=True).appearance(0, 2).mean, views[0, 0].mean)


def searched(optimiser, effort=Effort.ALONE, across_mm=0.0):
    model = load_model()
    picture = Picture(
        np.random.default_rng(3).integers(256, size=(240, 320), dtype=np.uint8), Camera.for_video(320, 240)
    )
    belief = Belief.of_anyone(model.shape.mode_count)
    start = Fit(Pose(np.eye(3), np.array([across_mm, 0, 500.0])), belief.shape)
    return Search(model, Templates(model), optimiser)(picture, start, FRONTAL_VIEW, belief, effort).fit


@pytest.mark.parametrize("effort", Effort)
def test_a_frame_gets_four_iterations_from_coarse_to_fine(effort):
    widths_px = []

    def shift(objective):
        widths_px.append(objective.match.pictures.shape[2])
        return np.eye(objective.size)[3]

    assert_allclose(searched(shift, effort).pose.translation_mm, (4, 0, 500))
    assert widths_px == sorted(widths_px) and widths_px[0] < widths_px[-1]


def test_a_head_outside_the_picture_stays_where_it_is():
    assert_allclose(searched(pytest.fail, across_mm=900).pose.translation_mm, (900, 0, 500), atol=1e-9)


def test_a_model_without_a_methods_parts_says_so():
    model = load_model()
    bare = replace(model, templates=None, banks={"default": model.banks["default"]})
    for method, cause in ("powell", "without PCA templates"), ("svr-rlms", "`svr` experts"), ("magic", "is no method"):
        with pytest.raises(InputError, match=cause):
            refiner(bare, method)


def test_a_users_function_is_loaded_from_its_file(tmp_path):
    (path := tmp_path / "my own.py").write_text("def ones(objective):\n    return [1] * objective.size\n")
    assert_array_equal(iterated(load_optimiser(f"{path}:ones"), planted_match()), np.full(SIZE, 4))


@pytest.mark.parametrize(
    ("source", "suffix", "cause"),
    [
        (None, ":f", "no such file"),
        ("", "", "FILE.py:NAME"),
        ("f = 3", ":f", "defines no function f"),
        ("def f(:", ":f", "SyntaxError"),
        ("import sys; sys.exit(0)", ":f", "SystemExit"),
        ("def f(objective):\n    raise ValueError('two\\nlines')", ":f", "line 2: ValueError: two lines"),
        ("def f(objective):\n    return objective.squared_error([0, 0])", ":f", "a step has 5 numbers"),
        ("def f(objective):\n    pass", ":f", "must return a step of 5 numbers"),
    ],
)
def test_a_faulty_optimiser_gives_one_line_with_its_file(tmp_path, source, suffix, cause):
    path = tmp_path / "faulty.py"
    if source is not None:
        path.write_text(source)
    with pytest.raises(InputError, match=re.escape(cause)) as raised:
        iterated(load_optimiser(f"{path}{suffix}"), planted_match())
    assert str(raised.value).startswith(str(path)) and "\n" not in str(raised.value)
