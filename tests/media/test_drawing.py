import subprocess
import sys

import av
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from mv3dclm.errors import InputError
from mv3dclm.geometry.face import FrameResult
from mv3dclm.geometry.scheme import IBUG68, Scheme
from mv3dclm.media.overlay import AXIS_COLOURS, HIDDEN_COLOUR, VISIBLE_COLOUR, draw_faces
from mv3dclm.media.pictures import read_picture
from mv3dclm.media.plot import PosePlot
from mv3dclm.media.video import Video
from mv3dclm.media.video_writer import VideoWriter

CORNERS_MM = np.array([[-120.3, -100.6, 0], [120.5, -100.2, 0], [-120.8, 100.5, 0], [120.1, 100.9, 0]])


def drawn(face, camera, scheme=None):
    rgb = np.zeros((480, 640, 3), np.uint8)
    draw_faces(rgb, [face], scheme or Scheme(name="corners", count=4), camera)
    return rgb


def test_points_are_drawn_between_pixels_and_hidden_ones_differ(make_face, camera):
    face = make_face(points_head_mm=CORNERS_MM, visible=[True, False, True, True])
    rgb = drawn(face, camera)
    for point_px, visible in zip(face.points, face.visible, strict=True):
        left, top = point_px.astype(int) - 8
        patch = rgb[top : top + 17, left : left + 17].astype(float)
        centroid_px = (np.indices((17, 17))[::-1] * patch.sum(axis=2)).sum(axis=(1, 2)) / patch.sum()
        assert_allclose(centroid_px + np.array([left, top]), point_px, atol=0.2)
        assert_allclose(patch.max(axis=(0, 1)), VISIBLE_COLOUR if visible else HIDDEN_COLOUR, rtol=0.15)


@pytest.mark.parametrize(
    ("angles_deg", "axis", "direction"),
    [((30, 0, 0), 2, (-1, 0)), ((-30, 0, 0), 2, (1, 0)), ((0, 30, 0), 2, (0, 1)), ((0, 0, 90), 1, (-1, 0))],
    ids=["nose to the left", "nose to the right", "nose down", "crown to the right, so chin to the left"],
)
def test_axes_agree_with_yaw_pitch_and_roll(make_face, camera, angles_deg, axis, direction):
    face = make_face(0, Rotation.from_euler("YXZ", angles_deg, degrees=True).as_matrix(), points_head_mm=CORNERS_MM)
    assert_allclose(face.pose.yaw_pitch_roll_deg, angles_deg, atol=1e-6)
    offset_px = np.argwhere((drawn(face, camera) == AXIS_COLOURS[axis]).all(axis=2)).mean(axis=0)[::-1] - (320, 240)
    assert_allclose(offset_px / np.linalg.norm(offset_px), direction, atol=0.05)


@pytest.mark.parametrize("translation_mm", [(-330, -250, 500), (9e9, 0, 500), (0, 0, 10), (np.nan, 0, 500)])
def test_faces_at_odd_places_are_drawn_without_error(make_face, camera, translation_mm):
    drawn(make_face(translation_mm=translation_mm), camera, IBUG68)


@pytest.mark.parametrize("name", ["顔 %d.mp4", "a.mov", "a.mkv"])
def test_a_written_video_keeps_times_and_colours_at_an_odd_size(tmp_path, picture, name):
    times_s = [2.0, 2.04, 2.2, 2.208, 3.0]
    with VideoWriter(path := tmp_path / name, 25) as writer:
        for time_s in times_s:
            writer.write(picture[:47, :63], time_s)
    with Video(path, colour=True) as video:
        frames = list(video)
    assert_allclose([frame.time_s + 2 for frame in frames], times_s, atol=1e-3)
    assert np.abs(frames[-1].pixels - picture.astype(int)).mean() < 3
    with av.open(path) as container:
        codec = container.streams.video[0].cctx
        assert (codec.name, codec.pix_fmt, container.duration) == ("h264", "yuv420p", 1_040_000)


def test_a_failed_run_keeps_its_video_unless_there_is_an_earlier_one(tmp_path, picture):
    for count in (3, 5):
        with pytest.raises(KeyboardInterrupt), VideoWriter(path := tmp_path / "a.mp4", 25) as writer:
            for index in range(count):
                writer.write(picture, index / 25)
            raise KeyboardInterrupt
        with Video(path, colour=False) as video:
            assert len(list(video)) == 3
        assert list(tmp_path.iterdir()) == [path]


def test_wrong_suffixes_are_refused_at_the_start(tmp_path):
    with pytest.raises(InputError, match=r"\.mp4"):
        VideoWriter(tmp_path / "a.webm", 25)
    with pytest.raises(InputError, match=r"\.png"):
        PosePlot(tmp_path / "a.csv")


@pytest.mark.filterwarnings("error")
def test_the_plot_has_a_line_for_each_id_with_gaps(tmp_path, make_face):
    turned = make_face(1, Rotation.from_euler("y", 40, degrees=True).as_matrix())
    with PosePlot(path := tmp_path / "a.png", title=r"顔 $\nonsense$") as plot:
        for index, faces in enumerate([[make_face(0), turned], [turned], [turned], [make_face(0)]]):
            plot.add(FrameResult(index + 1, index / 2, faces))
    first, second = plot.figure().axes[0].lines
    assert_allclose(first.get_xydata(), [[0, 0], [np.nan, np.nan], [1.5, 0]])
    assert_allclose(second.get_xydata()[:3], [[0, 40], [0.5, 40], [1, 40]], atol=1e-4)
    assert read_picture(path, colour=False).std() > 10


def test_a_plot_without_faces_is_saved_but_a_failed_run_replaces_none(tmp_path, make_face):
    with PosePlot(path := tmp_path / "a.svg") as plot:
        plot.add(FrameResult(1, 0, []))
    earlier = path.read_bytes()
    with pytest.raises(InputError), PosePlot(path) as plot:
        plot.add(FrameResult(1, 0, [make_face()]))
        raise InputError
    assert path.read_bytes() == earlier


def test_matplotlib_is_imported_only_to_plot():
    script = "import sys, mv3dclm.media.plot; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
