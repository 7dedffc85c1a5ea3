import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from mv3dclm.geometry.camera import Camera
from mv3dclm.geometry.outline import CANDIDATES, outline_points
from mv3dclm.geometry.pose import Pose, angle_between_deg, rotation_from_vector, rotation_towards
from mv3dclm.geometry.scheme import IBUG68
from mv3dclm.geometry.views import VIEWS_DEG, ViewAngles, mirrored_view, pose_from_view, select_view, view_angles

seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)
vectors = st.tuples(*[st.floats(-1.8, 1.8)] * 3)
places = st.tuples(st.floats(-600, 600), st.floats(-600, 600), st.floats(300, 3000))
views = st.builds(ViewAngles, st.floats(-100, 100), st.floats(-80, 80), st.floats(-170, 170))


@seeded
@given(vectors)
def test_rotation_from_vector_matches_scipy(vector):
    assert_allclose(rotation_from_vector(*vector), Rotation.from_rotvec(vector).as_matrix(), atol=1e-12)
    assert angle_between_deg(rotation_from_vector(*vector), np.eye(3)) == pytest.approx(
        np.degrees(np.linalg.norm(vector)), abs=1e-5
    )


@seeded
@given(places)
def test_rotation_towards_turns_the_axis_to_the_ray_without_twisting(place):
    rotation = rotation_towards(*place)
    assert_allclose(rotation[:, 2], np.divide(place, np.linalg.norm(place)), atol=1e-12)
    assert Rotation.from_matrix(rotation).as_rotvec()[2] == pytest.approx(0, abs=1e-12)


@seeded
@given(st.tuples(st.floats(-3, 3), st.floats(-1.5, 1.5), st.floats(-3, 3)))
def test_euler_angles_match_scipy(angles):
    openface = Pose(Rotation.from_euler("XYZ", angles).as_matrix(), np.zeros(3))
    own = Pose(Rotation.from_euler("YXZ", angles).as_matrix(), np.zeros(3))
    assert_allclose(openface.euler_xyz_rad, angles, atol=1e-9)
    assert_allclose(np.radians(own.yaw_pitch_roll_deg), angles, atol=1e-9)


@seeded
@given(views, places)
def test_a_view_is_the_same_anywhere_in_the_frame(angles, place):
    pose = pose_from_view(angles, np.array(place))
    assert_allclose(view_angles(pose), angles, atol=1e-8)
    camera_seen_from_head = -pose.translation_mm @ pose.rotation / np.linalg.norm(place)
    assert_allclose(camera_seen_from_head, -pose_from_view(angles, np.array([0, 0, 1.0])).rotation[2], atol=1e-9)


def test_the_selector_lingers_near_a_border_and_mirrors():
    frontal, turned = VIEWS_DEG.index((0, 0)), VIEWS_DEG.index((30, 0))
    assert select_view(ViewAngles(17, 0, 0)) == turned
    assert select_view(ViewAngles(17, 0, 0), frontal) == frontal
    assert select_view(ViewAngles(20, 0, 0), frontal) == turned
    assert select_view(ViewAngles(-95, 70, 0)) == mirrored_view(VIEWS_DEG.index((60, 30)))


@seeded
@given(places, st.sampled_from([(), (-0.1, 0.02, 0.001, -0.002, 0.0)]))
def test_unproject_undoes_project(place, distortion):
    camera, point = Camera((500, 520), (310, 250), distortion), np.array([place]) * (0.2, 0.2, 1)
    assert_allclose(camera.unproject(camera.project(point)), point[:, :2] / point[:, 2], atol=1e-5)


def test_the_outline_of_a_turned_cylinder_stays_on_its_silhouette():
    around = np.radians(np.linspace(0, 84, CANDIDATES))
    left = np.column_stack([-70 * np.cos(around), np.zeros(CANDIDATES), -70 * np.sin(around)])
    tracks = np.array([left - (0, 20, 0), left, left + (0, 20, 0), left * (-1, 1, 1) + (0, 20, 0), left * (-1, 1, 1)])
    pose = pose_from_view(ViewAngles(48, 0, 0), np.array([0, 0, 1e5]))
    assert pose.apply(tracks[:2, 0])[:, 0].min() > -50
    assert_allclose(pose.apply(outline_points(tracks, pose))[:2, 0], -70, atol=1)


def test_ibug_mirror_pairs_keep_their_regions():
    for points in IBUG68.regions.values():
        assert {IBUG68.mirror[point] for point in points} == set(points)
