"""One head's pose and points against the truth of its renders."""

import cv2
import numpy as np
import pytest
from footage import error_percent, followed, rendered, rotation_errors_deg, scene, tracked

import mv3dclm
from mv3dclm.geometry.views import VIEWS_DEG
from mv3dclm.media.overlay import AXIS_COLOURS, draw_faces
from mv3dclm.media.pictures import write_picture


@pytest.mark.parametrize("person", [1, 2])
def test_t3_a_sweep_to_both_profiles_keeps_its_rotation(person):
    samples = rendered(121, person, yaw_deg=[0, 90, 0, -90, 0])
    faces = followed(samples)
    errors_deg = rotation_errors_deg(faces, samples)
    assert np.isfinite(errors_deg).mean() >= 0.95
    assert np.nanmax(errors_deg) < 15
    assert abs(np.nanmean(errors_deg[:60]) - np.nanmean(errors_deg[61:])) < 2
    assert {VIEWS_DEG[face.view][0] for face in faces if face} == {-60, -30, 0, 30, 60}


@pytest.mark.parametrize("x", [0, 0.78], ids=["middle", "edge"])
def test_the_clm_alone_follows_a_sweep_to_75_degrees(x, monkeypatch):
    camera = {"size_px": [560, 240], "field_mm": [380, 380], "fov_deg": 84}  # At the edge the ray is 35° off the axis.
    first, *later = samples = rendered(101, camera=camera, yaw_deg=[0, 75, 0, -75, 0], x=[x])
    tracker = mv3dclm.Tracker(camera=first.labels.camera, use_network=False)
    frames = [tracker.update(first.picture)]
    monkeypatch.delattr("mv3dclm.fit.networks.StartNetwork.look")
    monkeypatch.delattr("mv3dclm.fit.networks.Detector.scan")
    frames += [tracker.update(sample.picture) for sample in later]
    faces = [face for (face,) in frames]
    assert rotation_errors_deg(faces, samples).max() < 15
    assert max(map(error_percent, faces, samples, strict=True)) < 8


@pytest.mark.parametrize("person", [1, 2, 3])
def test_t4_stills_of_profiles_are_not_frontal(person):
    found_deg = {}
    for yaw_deg, sample in zip(range(-90, 91, 45), rendered(5, person, yaw_deg=[-90, 90]), strict=True):
        for face in mv3dclm.detect(sample.picture):
            assert yaw_deg not in found_deg
            found_deg[yaw_deg] = face.pose.yaw_pitch_roll_deg[0]
    assert {-45, 0, 45} <= found_deg.keys()
    assert list(found_deg.values()) == pytest.approx(list(found_deg), abs=15)


@pytest.mark.parametrize("prop", ["glasses", "mask"])
@pytest.mark.parametrize("person", [1, 2])
def test_t8_glasses_and_masks_keep_the_track(prop, person):
    samples = rendered(41, person, props={prop: 1}, yaw_deg=[0, 30, 0, -30, 0])
    assert (rotation_errors_deg(followed(samples), samples) < 10).mean() >= 0.9


def test_t8_the_threshold_is_an_option(clip, table_of):
    assert table_of(clip, "--threshold", 0.1).success.all()
    assert not table_of(clip, "--threshold", 1).success.any()


def test_t9_the_true_camera_gives_the_distance(encode, table_of, tmp_path):
    samples = rendered(5, face={"identity": 0, "warp": 0}, camera={"fov_deg": 30})
    video, labels = encode("average.mp4", [sample.picture for sample in samples]), samples[0].labels
    storage = cv2.FileStorage(str(tmp_path / "lens.yaml"), cv2.FILE_STORAGE_WRITE)
    storage.write("camera_matrix", labels.camera.as_matrix())
    storage.release()
    for options in (("--camera", "lens.yaml"), ("--fov", 30)):
        assert table_of(video, *options).pose_Tz.tolist() == pytest.approx([labels.translation_mm[2]] * 5, rel=0.1)


def test_t9_an_assumed_camera_is_reported_and_millimetres_are_refused(clip, run, tmp_path):
    assert "assumed a focal length of 384 px, centre (159.5, 119.5)" in run("track", clip, "-o", "a.csv")[1][-1]
    assert "focal length" not in run("track", clip, "-o", "a.csv", "--fov", 50)[1][-1]
    (tmp_path / "lens.json").write_text('{"camera_matrix": [3.67, 0, 160, 0, 3.67, 120, 0, 0, 1]}')
    status, (line,) = run("track", clip, "-o", "a.csv", "--camera", "lens.json")
    assert status == 1 and "lens.json" in line and "pixels, not millimetres" in line


@pytest.mark.parametrize(
    ("angle", "column", "axis", "heading"),
    [("pitch_deg", 0, 2, (0, 1)), ("yaw_deg", 1, 2, (-1, 0)), ("roll_deg", 2, 1, (-0.34, 0.94))],
)
def test_t10_a_turn_about_one_axis_moves_its_own_column(angle, column, axis, heading, table_of, tmp_path):
    """Positive is nose down, nose to the picture's left, and crown to its right."""
    frontal, turned = rendered(2, **{angle: [0, 20]})
    write_picture(tmp_path / "1.png", frontal.picture)
    write_picture(tmp_path / "2.png", turned.picture)
    table = table_of("1.png", "2.png", "--fov", 50, command="detect")
    before_rad, after_rad = table[["pose_Rx", "pose_Ry", "pose_Rz"]].to_numpy()
    assert np.degrees(abs(before_rad)).max() < 5
    assert after_rad - before_rad == pytest.approx(0.35 * np.eye(3)[column], abs=0.07)
    assert table[angle].diff()[1] == pytest.approx(20, abs=4)

    camera, drawn = turned.labels.camera, np.zeros_like(turned.picture)
    (face,) = mv3dclm.detect(turned.picture, camera=camera)
    draw_faces(drawn, [face], mv3dclm.load_model().scheme, camera)
    on_axis_px = np.argwhere(abs(drawn - np.array(AXIS_COLOURS[axis])).max(axis=2) < 60)[:, ::-1]
    along_px = on_axis_px.mean(axis=0) - camera.project(face.pose.translation_mm[None])[0]
    assert along_px @ heading / np.linalg.norm(along_px) > 0.95


@pytest.mark.parametrize("roll_deg", [-90, 90])
def test_a_head_on_its_side_is_found(roll_deg):
    samples = rendered(3, roll_deg=[roll_deg])
    assert rotation_errors_deg(followed(samples), samples).max() < 10


def test_a_head_is_followed_through_a_whole_roll():
    samples = rendered(61, roll_deg=[0, 180], props={"torso": 0})
    assert rotation_errors_deg(followed(samples), samples).max() < 10


def test_a_face_that_is_partly_out_of_the_picture_keeps_its_place():
    whole, cut = (tracked([scene({1: (x, 120)})] * 3)[-1][0] for x in (240, 20))
    assert cut.points[:, 0].min() < -5
    assert np.linalg.norm(cut.points + (220, 0) - whole.points, axis=1)[17:].mean() < 3


def test_a_fixed_jaw_is_the_projection_of_the_3d_points(turn):
    camera = turn[-1].labels.camera
    (fixed,), (outline,) = (mv3dclm.detect(turn[-1].picture, camera=camera, jaw=jaw) for jaw in ("fixed", "outline"))
    assert fixed.points == pytest.approx(camera.project(fixed.points_3d))
    assert fixed.points[17:] == pytest.approx(outline.points[17:])
    assert abs(fixed.points - outline.points).max() > 1


def test_v8_grey_and_dim_pictures_are_tracked_as_well(turn):
    greys = [cv2.cvtColor(sample.picture, cv2.COLOR_RGB2GRAY) for sample in turn]
    kinds = greys, [grey[..., None] for grey in greys], [np.dstack([grey] * 3) for grey in greys]
    grey, one_channel, three_channels, dim = ([f for (f,) in tracked(k)] for k in (*kinds, [g // 4 for g in greys]))
    for other in (one_channel, three_channels):
        assert max(abs(a.points - b.points).max() for a, b in zip(grey, other, strict=True)) < 0.5
    dim_percent, bright_percent = (np.mean([*map(error_percent, faces, turn, strict=True)]) for faces in (dim, grey))
    assert dim_percent - bright_percent < 1
