import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose

from mv3dclm.fit.sight import Picture, Sight
from mv3dclm.geometry.camera import Camera
from mv3dclm.geometry.shape import Fit
from mv3dclm.geometry.views import ViewAngles, pose_from_view, view_angles

POSE = pose_from_view(ViewAngles(70, 25, -40), np.array([190.0, -90, 520]))


def test_a_sight_removes_roll_and_the_place_in_the_frame():
    sight = Sight.of(POSE)
    seen = sight.seen(Fit(POSE, np.zeros(0)))
    assert_allclose(seen.pose.translation_mm, (0, 0, np.linalg.norm(POSE.translation_mm)), atol=1e-9)
    assert_allclose(view_angles(seen.pose), (70, 25, 0), atol=1e-9)
    assert_allclose(sight.in_camera(seen).pose.rotation, POSE.rotation, atol=1e-12)


@pytest.mark.parametrize("distortion", [(), (-0.2, 0.05, 0.001, 0.002, 0.0)])
@pytest.mark.parametrize("mm_per_px", [0.7, 1.55, 4.0])
@pytest.mark.parametrize("is_rgb", [False, True])
def test_a_spot_lands_on_the_canvas_where_its_place_says(distortion, mm_per_px, is_rgb):
    camera, spot_mm = Camera((900, 910), (640.3, 355), distortion), POSE.apply(np.array([[20.0, -15, 10]]))
    (x, y), (rows, columns) = camera.project(spot_mm)[0], np.indices((721, 1283))
    pixels = np.rint(255 * np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / (2 * 9.0**2))).astype(np.uint8)
    picture, sight = Picture(np.dstack([pixels] * 3) if is_rgb else pixels, camera), Sight.of(POSE)
    moments = cv2.moments(picture.cut(sight, mm_per_px, (-70, -65), (150, 140)))
    found_mm = (np.array([moments["m10"], moments["m01"]]) / moments["m00"] + (-70, -65)) * mm_per_px
    assert_allclose(found_mm, sight.places_mm(spot_mm)[0], atol=0.12)


def test_a_canvas_wholly_outside_the_picture_is_cut_all_the_same():
    picture = Picture(np.full((30, 40), 7, np.uint8), Camera.centred(40, 30, 4000))
    assert (picture.cut(Sight.of(POSE), 3.0, (-32, -32), (64, 64)) == 7).all()
