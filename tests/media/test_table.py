import csv
import io
import os

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from mv3dclm.errors import InputError
from mv3dclm.geometry.face import FrameResult
from mv3dclm.geometry.scheme import IBUG68, Scheme
from mv3dclm.geometry.views import ViewAngles, pose_from_view
from mv3dclm.media.cells import number_cells, text_cell
from mv3dclm.media.growing_file import is_finished
from mv3dclm.media.table import TableWriter


@pytest.fixture
def path(tmp_path):
    return tmp_path / "結果" / "a.csv"


def writer(path, stills=False, columns=None):
    return TableWriter(path, IBUG68, 2, stills=stills, columns=columns)


def test_names_order_and_values(path, make_face, camera):
    face = make_face(3, Rotation.from_euler("XYZ", [0.1, -0.4, 0.2]).as_matrix(), (40, -20, 400))
    with writer(path) as table:
        table.write_frame(FrameResult(7, 0.24, [face]), camera)
    header, line, end = path.read_bytes().decode().split("\n")
    assert header.split(",") == [
        *("frame", "face_id", "timestamp", "confidence", "success"),
        *("pose_Tx", "pose_Ty", "pose_Tz", "pose_Rx", "pose_Ry", "pose_Rz"),
        *(f"{letter}_{point}" for letter in "xyXYZ" for point in range(68)),
        *("p_scale", "p_rx", "p_ry", "p_rz", "p_tx", "p_ty", "p_0", "p_1", "yaw_deg", "pitch_deg", "roll_deg", "view"),
        *(f"v_{point}" for point in range(68)),
    ]
    assert line.startswith("7,3,0.240,0.90,1,40.0,-20.0,400.0,0.100,-0.400,0.200,") and not end
    row = pd.read_csv(path).iloc[0]
    assert_allclose(row["x_0":"Z_67"], np.hstack([face.points, face.points_3d]).T.ravel(), atol=0.0501)
    assert row[["p_scale", "p_tx", "p_ty", "p_0", "p_1", "view"]].tolist() == [1.25, 370, 215, 0.5, -1.25, 7]
    yaw_first = Rotation.from_matrix(face.pose.rotation).as_euler("YXZ", degrees=True)
    assert_allclose(row["yaw_deg":"roll_deg"], yaw_first, atol=0.0051)
    assert row["v_0":"v_67"].tolist() == face.visible.tolist()


def test_a_face_that_looks_at_the_camera_has_no_weak_perspective_rotation(path, make_face, camera):
    pose = pose_from_view(ViewAngles(0, 0, 0), np.array([250.0, 0, 500]))
    with writer(path) as table:
        table.write_frame(FrameResult(1, 0, [make_face(0, pose.rotation, pose.translation_mm)]), camera)
    assert pd.read_csv(path).loc[0, ["p_rx", "p_ry", "p_rz", "pose_Ry"]].tolist() == [0, 0, 0, 0.464]


def test_every_frame_and_expected_id_has_a_row(path, make_face, camera):
    with writer(path) as table:
        table.write_frame(FrameResult(1, 0.0, []), camera)
        table.write_frame(FrameResult(2, 0.5, [make_face(1)]), camera, expected_ids=[2, 1, 0])
    rows = pd.read_csv(path)
    expected = [[1, 0, 0, 0, 0], [2, 0, 0.5, 0, 0], [2, 1, 0.5, 0.9, 1], [2, 2, 0.5, 0, 0]]
    assert rows.iloc[:, :5].to_numpy().tolist() == expected
    assert rows[rows.success == 0].iloc[:, 5:].isna().all(axis=None)


def test_stills_and_chosen_columns(path, make_face, camera):
    with writer(path, stills=True, columns=["view", "angles"]) as table:
        table.write_still("顔, 1.png", [make_face()], camera)
        table.write_still("=1+1.png", [], camera)
    assert path.read_bytes().decode() == (
        "file,face_id,confidence,success,view,yaw_deg,pitch_deg,roll_deg\n"
        '"顔, 1.png",0,0.900,1,7,0.00,0.00,0.00\n'
        "'=1+1.png,0,0.000,0,nan,nan,nan,nan\n"
    )


def test_measures_are_free_of_pose(path, make_face, camera):
    points_mm = np.zeros((68, 3))
    points_mm[[37, 38], 1], points_mm[[40, 41], 1] = -5, 4
    points_mm[[43, 44], 1] = 1  # The lids have crossed.
    points_mm[65:68, 1], points_mm[[48, 54], 0] = 12, (-25, 27)
    points_mm[17:22, 1], points_mm[22:27, 1] = -18, -21
    with writer(path, columns=["measures"]) as table:
        for rotation in Rotation.random(3, rng=0).as_matrix():
            table.write_frame(FrameResult(1, 0, [make_face(0, rotation, (90, 10, 700), points_mm)]), camera)
    assert pd.read_csv(path).iloc[:, 5:].drop_duplicates().to_dict("records") == [
        {"right_eye_open_mm": 9, "left_eye_open_mm": 0, "mouth_open_mm": 12, "mouth_width_mm": 52}
        | {"right_brow_height_mm": 18, "left_brow_height_mm": 21}
    ]


def test_wrong_calls_are_refused_before_any_work(path, tmp_path):
    with pytest.raises(InputError, match=r"'gaze'.*choose from pose"):
        writer(path, columns=["gaze"])
    with pytest.raises(InputError, match="ibug68"):
        TableWriter(path, Scheme(name="five", count=5), 2, stills=False, columns=["measures"])
    with pytest.raises(InputError, match="is a folder"):
        writer(tmp_path)


def test_rows_are_readable_at_once_and_outlive_a_failure(path, camera):
    with pytest.raises(KeyboardInterrupt), writer(path) as table:
        for frame in (1, 2):
            table.write_frame(FrameResult(frame, 0, []), camera)
            assert len(pd.read_csv(path)) == frame
        raise KeyboardInterrupt
    assert len(pd.read_csv(path)) == 2 and not is_finished(path)
    with writer(path) as table:
        table.write_frame(FrameResult(1, 0, []), camera)
    assert is_finished(path) and list(path.parent.iterdir()) == [path]


def test_an_earlier_table_stays_until_a_new_one_is_complete(path, camera):
    path.parent.mkdir()
    path.write_text("earlier")
    with pytest.raises(InputError), writer(path) as table:
        table.write_frame(FrameResult(1, 0, []), camera)
        raise InputError
    assert path.read_text() == "earlier" and is_finished(path)
    assert len(pd.read_csv(table.written_path)) == 1
    with writer(path) as table:
        table.write_frame(FrameResult(5, 0, []), camera)
    assert pd.read_csv(path).frame.tolist() == [5] and list(path.parent.iterdir()) == [path]


def test_a_failure_before_the_first_row_leaves_nothing(path):
    with pytest.raises(InputError), writer(path):
        raise InputError
    assert not list(path.parent.iterdir())


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_written_and_not_replaced(tmp_path, camera):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        with writer(pipe, columns=[]) as table:
            table.write_frame(FrameResult(1, 0, []), camera)
        assert reader.read() == b"frame,face_id,timestamp,confidence,success\n1,0,0.000,0.00,0\n"
    assert pipe.is_fifo() and list(tmp_path.iterdir()) == [pipe]


def test_a_full_disk_leaves_whole_rows(path, camera):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(InputError, match="cannot be written"), writer(path) as table:
        resource.setrlimit(resource.RLIMIT_FSIZE, (8000, limits[1]))
        try:
            for frame in range(10):
                table.write_frame(FrameResult(frame, 0, []), camera)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_bytes().endswith(b"nan\n") and len(pd.read_csv(path)) == 3


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.tuples(st.floats(-1e6, 1e6) | st.floats(), st.integers(0, 3)), min_size=1))
def test_numbers_match_pythons_formatting(cells):
    values, decimals = map(np.array, zip(*cells, strict=True))
    for text, (value, places) in zip(number_cells(values, decimals).decode().split(",")[1:], cells, strict=True):
        if abs(value) * 10**places < 1e15:
            assert text == f"{float(text):z.{places}f}"
            assert abs(float(text) - value) <= 0.5 * 10**-places + 1e-15 * max(1, abs(value))
        else:
            assert text == "nan"


@settings(derandomize=True, database=None, deadline=None)
@given(st.text(min_size=1) | st.text('=+-@ \t\r\n,;"a', min_size=1))
def test_any_name_is_one_cell_and_no_formula(name):
    ((cell, _),) = csv.reader(io.StringIO(text_cell(name).decode() + ",1\n", newline=""))
    assert cell in {name, "'" + name} and cell[0] not in "=+-@\t\r"
