"""Errors and intervals against answers worked out another way."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation
from scipy.stats import ttest_rel

from mv3dclm.fit.finding import Disc
from mv3dclm.geometry.camera import Camera
from mv3dclm.geometry.pose import Pose
from mv3dclm.geometry.scheme import IBUG68
from mv3dclm.model.file import load_model
from mv3dclm.studies.intervals import interval
from mv3dclm.studies.material import Label
from mv3dclm.studies.metrics import Errors, Found, rotation_errors_deg
from mv3dclm.studies.truth import Truth, Truths

POINTS_PX = np.random.default_rng(0).uniform(-50, 50, (68, 2))
POINTS_PX[36], POINTS_PX[45] = (-50, 0), (50, 0)


def errors_of(offsets_px, yaws_deg=None):
    """Of faces with 50 px between the eyes and 100 px between their outer corners. None is a miss."""
    outcomes = []
    for frame, (offset_px, yaw_deg) in enumerate(zip(offsets_px, yaws_deg or [0] * len(offsets_px), strict=True)):
        truth = Truth(disc=Disc((0, 0), 150), yaw_deg=yaw_deg, rotation=np.eye(3), points_px=POINTS_PX, eyes_px=50)
        found = Found(None, None, 1) if offset_px is None else Found(POINTS_PX + offset_px, np.eye(3), 1)
        outcomes.append((Label("clip", frame + 1, str(frame), truth), found))
    return Errors.of(IBUG68, outcomes)


def test_planted_offsets_give_their_figures_and_a_miss_counts_at_the_cap():
    errors = errors_of([(3, 4), (6, -8), None, (500, 0)], [10, -45, 70, -95])
    assert_allclose(errors.de, [0.1, 0.2, 0.5, 0.5])
    assert_allclose(errors.error_300w, [0.05, 0.1, 0.2, 0.2])
    assert_allclose(errors.rotation_deg, [0, 0, 45, 45], atol=1e-6)
    expected = {"frames": 4, "found": 0.5, "mean_de": 0.325, "median_de": 0.35, "within_015": 0.25, "held": 0.5}
    expected |= {"failure_rate": 0.5, "failure_rate_300w": 0.75}
    assert {name: errors.summary()[name] for name in expected} == pytest.approx(expected)
    by_yaw = errors.by_yaw()
    assert {band: each["frames"] for band, each in by_yaw.items()} == {"0-30": 1, "30-60": 1, "60-90": 2}
    assert_allclose([each["mean_de"] for each in by_yaw.values()], [0.1, 0.2, 0.5])


def test_the_area_is_the_integral_of_the_cumulative_curve():
    sizes_px = np.random.default_rng(1).uniform(0, 16, 40)
    summary = errors_of([(size_px, 0) for size_px in sizes_px]).summary()
    for name, unit_px, limit in ("auc_de", 50, 0.25), ("auc_300w", 100, 0.08):
        curve = (sizes_px / unit_px <= np.linspace(0, limit, 5000)[:, None]).mean(axis=1)
        assert summary[name] == pytest.approx(np.trapezoid(curve, dx=1 / 4999), abs=1e-3)


def test_an_error_shows_in_its_own_region():
    offset_px = np.zeros((68, 2))
    offset_px[:17], offset_px[36:42] = (0, 10), (5, 0)
    errors = errors_of([offset_px] * 2, [50, -50])  # A positive yaw turns the picture-left eye away.
    expected = {"jaw": [0.2] * 2, "eyes": [0.05] * 2, "far eye": [0.1, 0], "near eye": [0, 0.1]}
    for region, values in errors.by_region().items():
        assert_allclose(values, expected.get(region, 0), err_msg=region)
    assert_allclose(errors.inner_300w, 6 * 5 / 51 / 100)


def test_a_constant_offset_is_no_rotation_error_and_failures_do_not_move_it():
    true = Rotation.random(20, rng=2)
    extra_deg = np.zeros((20, 3))
    extra_deg[:3, 1] = 40
    found = Rotation.from_rotvec(extra_deg, degrees=True) * true * Rotation.from_euler("x", 12, degrees=True)
    assert_allclose(rotation_errors_deg(found.as_matrix(), true.as_matrix()), extra_deg[:, 1], atol=0.5)


@pytest.mark.parametrize("yaw_deg", [0, 45, -88])
@pytest.mark.parametrize("has_3d", [True, False])
def test_the_unit_of_de_does_not_vanish_in_profile(yaw_deg, has_3d):
    model, camera = load_model(), Camera((3000.0, 3000.0), (160.0, 120.0))
    head_mm = model.shape.mean_mm[:68].astype(float)
    pose = Pose(Rotation.from_euler("y", yaw_deg, degrees=True).as_matrix(), np.array([0, 0, 3000.0]))
    points_mm = pose.apply(head_mm)
    truth = Truths(model, "fixed")(camera, camera.project(points_mm), points_3d_mm=points_mm if has_3d else None)
    eyes_mm = np.linalg.norm(head_mm[36:42].mean(axis=0) - head_mm[42:48].mean(axis=0))
    assert truth.eyes_px == pytest.approx(eyes_mm, rel=0.02)
    assert truth.yaw_deg == pytest.approx(yaw_deg, abs=1)


def test_the_interval_of_differences_is_the_paired_t_test_on_the_sequences_means():
    rng = np.random.default_rng(3)
    first, second = rng.normal(0, 1, (2, 10, 1)) + rng.normal(0, 0.2, (2, 10, 70))
    found = interval((first - second).ravel(), np.arange(10).repeat(70).astype(str))
    expected = ttest_rel(first.mean(axis=1), second.mean(axis=1))
    assert_allclose(found, [(first - second).mean(), *expected.confidence_interval(), expected.pvalue, 10])


def test_intervals_cover_the_truth_95_times_in_100_on_sequences_of_unequal_length():
    rng = np.random.default_rng(4)
    units = np.arange(12).repeat(rng.integers(40, 100, 12))
    intervals = [interval(rng.normal(size=12)[units] + rng.normal(size=len(units)), units) for _ in range(1000)]
    assert 0.925 < np.mean([each.low < 0 < each.high for each in intervals]) < 0.97


def test_unknown_values_are_left_out_and_one_sequence_allows_no_test():
    found = interval(np.array([1, 3, np.nan]), np.array(["a", "a", "b"]))
    assert_allclose(found, [2, np.nan, np.nan, np.nan, 1])
    assert interval(np.array([np.nan]), np.array(["a"])).units == 0
