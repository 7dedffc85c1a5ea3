import numpy as np
import pytest
from numpy.testing import assert_allclose

from mv3dclm import InputError
from mv3dclm.geometry.camera import Camera
from mv3dclm.geometry.pose import Pose, rotation_about
from mv3dclm.synth import culling, maps
from mv3dclm.synth.job import CameraSettings, FaceSettings, GridSettings, PropSettings, RenderJob
from mv3dclm.synth.labels import Visibility
from mv3dclm.synth.rendering import open_heads
from mv3dclm.synth.sampler import Sampler
from mv3dclm.synth.scene import Lighting, Material, Mesh, Region, Scene
from mv3dclm.synth.stage import stage

FRONT = np.array([0, 0, -1.0])
LIGHT = Lighting(
    key_direction=FRONT,
    key_colour=np.ones(3),
    key_softness_mm=0,
    fill_direction=FRONT,
    fill_colour=np.zeros(3),
    sky_direction=FRONT,
    sky_colour=np.zeros(3),
)


def disc(radius_mm: float) -> Mesh:
    turn = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    return Mesh(
        vertices_mm=radius_mm * np.column_stack([np.cos(turn), np.sin(turn), 0 * turn]),
        normals=np.tile(FRONT, (48, 1)),
        triangles=np.array([(0, corner, corner + 1) for corner in range(1, 47)]),
        material=Material(region=Region.PROP),
    )


@pytest.mark.parametrize("distance_mm", [300, 3000])
def test_m5_depth_and_normals_of_a_tilted_plane(distance_mm):
    pose = Pose(rotation_about(1, 0.6) @ rotation_about(0, 0.3), np.array([0, 0, distance_mm], float))
    camera = Camera.centred(64, 48, distance_mm / 3)
    drawing = stage().draw(Scene([disc(260)], LIGHT, pose, camera, (64, 48)), normals=True)
    rays = np.column_stack([camera.unproject(np.indices((48, 64))[::-1].reshape(2, -1).T), np.ones(48 * 64)])
    normal = pose.rotation @ FRONT
    expected_mm = (pose.translation_mm @ normal / (rays @ normal)).reshape(48, 64)
    assert_allclose(maps.depth_map(drawing, camera.focal_px[0]), expected_mm, atol=0.5)
    assert_allclose(maps.normal_map(drawing), np.broadcast_to(normal, (48, 64, 3)), atol=0.02)


def test_m6_the_head_hides_its_far_side():
    job = RenderJob(
        grid=GridSettings(yaw_deg=(0, 90, -90), pitch_deg=(0,)),
        face=FaceSettings(expression=0),
        props=PropSettings(hair=0, glasses=0, hat=0, mask=0, occluder=0),
    )
    frontal, nose_left, nose_right = (Sampler(job, open_heads(None))[view].labels.visibility for view in range(3))
    assert (frontal[[36, 39, 42, 45, 30, 48, 54]] == Visibility.VISIBLE).all()
    assert nose_left[[36, 45]].tolist() == [Visibility.HIDDEN, Visibility.VISIBLE]
    assert nose_right[[36, 45]].tolist() == [Visibility.VISIBLE, Visibility.HIDDEN]


@pytest.mark.parametrize("size_px", [(64, 64), (65, 63), (80, 47)])
@pytest.mark.parametrize("centre_px", [(31.5, 23.5), (20.3, 28.9)])
def test_m7_a_marker_lies_at_its_label(size_px, centre_px):
    camera, pose = Camera((500, 480), centre_px), Pose(np.eye(3), np.array([7.3, -4.1, 600]))
    cover = stage().draw(Scene([disc(5)], LIGHT, pose, camera, size_px)).rgba[..., 3].astype(float)
    centroid_px = (np.indices(cover.shape)[::-1] * cover).sum(axis=(1, 2)) / cover.sum()
    assert np.linalg.norm(centroid_px - camera.project(pose.translation_mm[None])[0]) < 0.1


def test_culling_leaves_the_picture_as_it_was(monkeypatch):
    sampler = Sampler(RenderJob(camera=CameraSettings(size_px=(96, 96))), open_heads(None))
    scenes = [sampler.scene(index)[0] for index in range(8)]
    culled = np.array([stage().draw(scene).rgba for scene in scenes], int)
    monkeypatch.setattr(culling, "unhidden", lambda _, screen, triangles, __: (np.arange(len(screen)), triangles))
    whole = np.array([stage().draw(scene).rgba for scene in scenes], int)
    assert (np.abs(whole - culled).max(axis=3) > 2).mean() < 2e-4


def test_a_missing_device_is_named():
    with pytest.raises(InputError, match="device 99"):
        stage(99)
