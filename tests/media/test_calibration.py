import json

import cv2
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from mv3dclm.errors import InputError
from mv3dclm.geometry.camera import Camera
from mv3dclm.media.calibration import read_calibration

MATRIX = [[900.0, 0, 650], [0, 910, 350], [0, 0, 1]]
DISTORTION = (0.1, -0.2, 0.001, 0.002, 0.05)
CAMERA = Camera((900, 910), (650, 350), DISTORTION)
PLAIN = {"image_width": 1280, "image_height": 720, "camera_matrix": MATRIX, "distortion_coefficients": DISTORTION}


def opencv_text(suffix, interactive=False):
    storage = cv2.FileStorage(suffix, cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    if interactive:
        storage.startWriteStruct("cameraResolution", cv2.FILE_NODE_SEQ | cv2.FILE_NODE_FLOW)
    storage.write("" if interactive else "image_width", 1280)
    storage.write("" if interactive else "image_height", 720)
    if interactive:
        storage.endWriteStruct()
    storage.write("cameraMatrix" if interactive else "camera_matrix", np.array(MATRIX))
    storage.write("dist_coeffs" if interactive else "distortion_coefficients", np.array([DISTORTION]))
    return storage.releaseAndGetString()


@pytest.fixture
def read(tmp_path):
    def read(text, size_px=(1280, 720)):
        (path := tmp_path / "カメラ").write_text(text, encoding="utf-8")
        return read_calibration(path, *size_px)

    return read


@pytest.mark.parametrize("interactive", [False, True])
@pytest.mark.parametrize("suffix", [".yml", ".json", ".xml"])
def test_opencvs_own_files_also_at_half_size(read, suffix, interactive):
    text = opencv_text(suffix, interactive)
    assert read(text) == CAMERA
    point_mm = np.array([[80.0, -50, 400]])
    assert_allclose(read(text, (640, 360)).project(point_mm) + 0.5, (CAMERA.project(point_mm) + 0.5) / 2)


def test_files_from_other_writers(read):
    assert read("%YAML:1.0\n" + opencv_text(".yml").partition("\n")[2]) == CAMERA
    assert read("\ufeff" + json.dumps(PLAIN)) == CAMERA
    assert read(json.dumps({"camera_matrix": MATRIX})) == Camera((900, 910), (650, 350))
    ros = "camera_matrix:\n  rows: 3\n  cols: 3\n  data: [900, 0, 650, 0, 910, 350, 0, 0, 1]\n"
    assert read(ros) == Camera((900, 910), (650, 350))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"image_height": 960}, "1280x960.*aspect ratio.*1280x720"),
        ({"camera_matrix": [3.67, 0, 650, 0, 3.67, 350, 0, 0, 1]}, r"3\.67.*in pixels, not millimetres"),
        ({"camera_matrix": np.transpose(MATRIX).tolist()}, "row by row"),
        ({"camera_matrix": [900, 0, 1900, 0, 900, 350, 0, 0, 1]}, "principal point"),
        ({"camera_matrix": [1, 2]}, "3x3"),
        ({"image_width": "wide"}, "finite number"),
        ({"image_width": 0}, "width and a height"),
        ({"distortion_coefficients": [0.1] * 3}, "3 distortion"),
        ({"distortion_model": "equidistant"}, "fisheye"),
    ],
)
def test_mistakes_are_named(read, change, cause):
    with pytest.raises(InputError, match=f"カメラ: .*{cause}"):
        read(json.dumps(PLAIN | change))


@settings(derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from([".yml", ".json", ".xml"]), st.integers(0, 500), st.integers(0, 500), st.text(max_size=4))
def test_a_damaged_file_is_read_or_refused(read, suffix, start, length, junk):
    text = opencv_text(suffix)
    try:
        camera = read(text[:start] + junk + text[start + length :])
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert np.isfinite(camera.as_matrix()).all() and min(camera.focal_px) > 0
