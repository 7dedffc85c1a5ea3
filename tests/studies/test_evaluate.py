"""`evaluate` on each kind of input, and every method in every command."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

import mv3dclm
from mv3dclm.errors import InputError
from mv3dclm.fit.methods import METHODS


def points_px(table):
    return np.stack([table[[f"{axis}_{point}" for point in range(68)]].to_numpy() for axis in "xy"], axis=-1)


def errors_300w(found, true):
    distances_px = np.linalg.norm(points_px(found) - points_px(true), axis=2).mean(axis=1)
    return distances_px / np.linalg.norm(points_px(true)[:, 36] - points_px(true)[:, 45], axis=1)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_works_in_track_detect_and_evaluate(method, command, turns, exported, tmp_path, capsys):
    video, frames = min((turns / "videos").glob("*.mp4")), 9
    command("track", video, "--method", method, "--end", (frames - 0.5) / 30, "--fov", 40, "-o", tmp_path / "t.csv")
    assert errors_300w(pd.read_csv(tmp_path / "t.csv"), pd.read_csv(video.with_suffix(".csv"))[:frames]).max() < 0.08

    command("detect", exported["csv"] / "images", "--method", method, "-o", tmp_path / "d.csv")
    detected = errors_300w(pd.read_csv(tmp_path / "d.csv"), pd.read_csv(exported["csv"] / "truth.csv"))
    assert detected.max() < 0.08

    command("evaluate", exported["pts"], "--method", method, "--json")
    assert json.loads(capsys.readouterr().out)["error_300w"] == pytest.approx(detected.mean(), abs=2e-4)


def test_the_methods_differ(stills):
    assert len({mv3dclm.evaluate(stills, method=each, split="test").de.mean() for each in METHODS}) == len(METHODS)


def test_the_three_layouts_of_one_set_score_alike(stills, exported):
    rendered, table, pts = (mv3dclm.evaluate(each) for each in (stills, *exported.values()))
    assert table.de == pytest.approx(rendered.de, abs=2e-3)
    assert table.rotation_deg == pytest.approx(rendered.rotation_deg, abs=0.3)
    assert pts.de == pytest.approx(rendered.de, abs=0.015), "without the true camera and the 3D points"
    assert np.isnan(pts.rotation_deg).all()


def test_the_tables_agree_with_each_other_and_with_what_is_printed(command, turns, tmp_path, capsys):
    command("evaluate", turns, "-o", tmp_path)
    summary, by_yaw, frames = (pd.read_csv(tmp_path / f"{name}.csv") for name in ("summary", "by_yaw", "frames"))
    assert sorted(frames.yaw_deg.abs().round()) == sorted([*range(0, 73, 3)] * 2)
    assert summary.mean_de[0] == pytest.approx(frames.de.mean(), rel=1e-4) and summary.mean_de[0] < 0.1
    assert summary.de_jaw[0] == pytest.approx(frames.de_jaw.mean(), rel=1e-4)
    assert np.average(by_yaw.mean_de, weights=by_yaw.frames) == pytest.approx(summary.mean_de[0], rel=1e-4)
    assert f"{summary.mean_de[0]:.3f}" in capsys.readouterr().out
    assert (tmp_path / "errors.pdf").read_bytes().startswith(b"%PDF")


def test_videos_may_be_labelled_with_poses_alone_and_in_some_frames(turns, tmp_path):
    video = min((turns / "videos").glob("*.mp4"))
    shutil.copy(video, tmp_path / "a.mp4")
    true = pd.read_csv(video.with_suffix(".csv"))[2:12:3]
    x, y = points_px(true).mean(axis=1).T
    labels = true[["frame", "pose_Rx", "pose_Ry", "pose_Rz"]].assign(file="a.mp4", face_x=x, face_y=y, face_size=75)
    labels.to_csv(tmp_path / "truth.csv", index=False)
    errors = mv3dclm.evaluate(tmp_path)
    assert [label.frame for label in errors.labels] == [3, 6, 9, 12]
    assert not errors.has_points and errors.rotation_deg.max() < 6

    labels.assign(frame=labels.frame + 20).to_csv(tmp_path / "truth.csv", index=False)
    with pytest.raises(InputError, match=r"a\.mp4: ends before frame 32"):
        mv3dclm.evaluate(tmp_path)


PLACE = "file,face_x,face_y,face_size"
PTS = "version: 1\nn_points: 2\n{\n1 2\n3 4\n}\n"


@pytest.mark.parametrize(
    ("files", "named", "cause"),
    [
        ({}, "", "holds no labels"),
        ({"truth.csv": ""}, "truth.csv", "empty"),
        ({"truth.csv": PLACE}, "truth.csv", "has no rows"),
        ({"truth.csv": "file,size\na.png,1"}, "truth.csv, line 2", "needs `file`, and either"),
        ({"truth.csv": "file;face_x;face_y;face_size\na.png;1;2;3"}, "truth.csv, line 2", "separated by commas"),
        ({"truth.csv": "file,face_x\na.png,1"}, "truth.csv, line 2", "lacks the column face_y"),
        ({"truth.csv": f"{PLACE}\na.png,1,two,3"}, "truth.csv, line 2", "not a number"),
        ({"truth.csv": f"{PLACE}\na.png,1,2"}, "truth.csv, line 2", "not a number"),
        ({"truth.csv": f"{PLACE}\na.png,1,2,3\nb.png,1,nan,3"}, "truth.csv, line 3", "not finite"),
        ({"truth.csv": f"{PLACE}\na.png,1,2,0"}, "truth.csv, line 2", "above 0"),
        ({"truth.csv": "file,x_0,y_0\na.png,1,2"}, "truth.csv, line 2", "has 1 points a face, and the model 68"),
        ({"truth.csv": f"{PLACE},frame\na.mp4,1,2,3,1\na.mp4,1,2,3,1"}, "truth.csv", "two rows"),
        ({"truth.csv": f"{PLACE}\ngone.png,1,2,3"}, "gone.png", "no such file"),
        ({"a.pts": PTS}, "a.pts", "no picture of that name"),
        ({"a.pts": PTS, "a.png": ""}, "a.pts", "has 2 points a face"),
        ({"a.pts": "{ 1 2 3 }", "a.png": ""}, "a.pts", "pairs of numbers"),
    ],
)
def test_bad_labels_give_one_line_and_keep_the_earlier_result(tmp_path, files, named, cause):
    (folder := tmp_path / "labels").mkdir()
    for name, text in files.items():
        (folder / name).write_text(text)
    (earlier := tmp_path / "summary.csv").write_text("earlier")
    with pytest.raises(InputError) as raised:
        mv3dclm.evaluate(folder, tmp_path)
    (line,) = str(raised.value).splitlines()
    assert line.startswith(f"{folder / named}: ") and cause.lower() in line.lower()
    assert earlier.read_text() == "earlier" and set(tmp_path.iterdir()) == {folder, earlier}
