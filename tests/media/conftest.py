import numpy as np
import pytest

from mv3dclm.geometry.camera import Camera
from mv3dclm.geometry.face import Face
from mv3dclm.geometry.pose import Pose
from mv3dclm.geometry.views import FRONTAL_VIEW


@pytest.fixture
def picture():
    """Four colours in 64x48 pixels, so that every turn and mirror image differs."""
    colours = np.array([[[200, 60, 40], [30, 30, 30]], [[230, 230, 230], [90, 170, 200]]], np.uint8)
    return colours.repeat(24, axis=0).repeat(32, axis=1)


@pytest.fixture
def camera():
    return Camera((500.0, 500.0), (320.0, 240.0))


@pytest.fixture
def make_face(camera):
    def make_face(id=0, rotation=None, translation_mm=(0, 0, 500), points_head_mm=None, visible=None):
        if points_head_mm is None:
            points_head_mm = np.random.default_rng(0).uniform(-70, 70, (68, 3))
        pose = Pose(np.eye(3) if rotation is None else rotation, np.array(translation_mm, float))
        points_3d = pose.apply(points_head_mm)
        visible = np.arange(len(points_3d)) % 3 > 0 if visible is None else np.array(visible)
        return Face(id, 0.9, camera.project(points_3d), points_3d, visible, pose, FRONTAL_VIEW, np.array([0.5, -1.25]))

    return make_face
