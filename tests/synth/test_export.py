import csv
import json
from dataclasses import replace
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

from mv3dclm import InputError, export, render
from mv3dclm.geometry.scheme import Scheme
from mv3dclm.heads.head import Anchors
from mv3dclm.heads.library import Entry, Index, store_head, write_index
from mv3dclm.synth import formats
from mv3dclm.synth.job import CameraSettings, GridSettings, RenderJob, SplitSettings
from mv3dclm.synth.labels import Visibility
from mv3dclm.synth.rendering import open_heads


def table(path):
    return list(csv.DictReader(path.read_text("utf-8").splitlines()))


def inside(sample):
    return sample.labels.visibility != Visibility.OUTSIDE


@pytest.mark.parametrize(("jaw", "field"), [("outline", "points_px"), ("fixed", "fixed_px")])
def test_csv(small_set, tmp_path, jaw, field):
    export(small_set, tmp_path, jaw=jaw, maps=True)
    for row, sample in zip(table(tmp_path / "truth.csv"), small_set, strict=True):
        points = [[float(row[f"{axis}_{n}"]) for axis in "xy"] for n in range(68)]
        assert_allclose(points, getattr(sample.labels, field), atol=0.006)
        rotation = Rotation.from_euler("XYZ", [float(row[f"pose_R{axis}"]) for axis in "xyz"])
        assert_allclose(rotation.as_matrix(), sample.labels.rotation, atol=1e-3)
        assert_array_equal(cv2.imread(tmp_path / "images" / row["file"], cv2.IMREAD_COLOR_RGB), sample.picture)
    depth_mm = cv2.imread(tmp_path / "depth_mm" / "000003.tiff", cv2.IMREAD_UNCHANGED)
    assert_array_equal(depth_mm, small_set[3].maps["depth_mm"])


def test_coco(small_set, tmp_path):
    export(small_set, tmp_path, format="coco")
    train, test = (json.loads((tmp_path / name).read_text()) for name in ("train.json", "test.json"))
    assert (len(train["images"]), len(test["images"])) == (18, 6)
    assert np.min(train["categories"][0]["skeleton"]) == 1
    for annotation in train["annotations"]:
        sample, points = small_set[annotation["image_id"] - 1], np.reshape(annotation["keypoints"], (68, 3))
        assert_allclose(points[:, :2], sample.labels.points_px.clip(0) * inside(sample)[:, None], atol=0.006)
        assert_array_equal(points[:, 2] == 2, sample.labels.visibility == Visibility.VISIBLE)
        assert annotation["num_keypoints"] == inside(sample).sum()


def test_yolo_keeps_every_value_in_range(small_set, tmp_path):
    export(small_set, tmp_path, format="yolo")
    assert not all(inside(sample).all() for sample in small_set)
    for row, sample in zip(table(tmp_path / "samples.csv"), small_set, strict=True):
        assert (tmp_path / "images" / row["split"] / row["file"]).exists()
        values = np.loadtxt((tmp_path / "labels" / row["split"] / row["file"]).with_suffix(".txt"))
        points, kept = values[5:].reshape(68, 3), inside(sample)
        assert values.min() >= 0 and values[:5].max() <= 1 and not points[~kept].any()
        assert_allclose(points[kept, :2] * (96, 80) - 0.5, sample.labels.points_px[kept], atol=1e-3)


def test_pts_counts_from_one(small_set, tmp_path):
    export(small_set, tmp_path, format="pts", split="test")
    assert len(list(tmp_path.glob("images/*.pts"))) == 6
    lines = (tmp_path / "images" / "000006.pts").read_text().splitlines()
    assert lines[:3] + lines[-1:] == ["version: 1", "n_points: 68", "{", "}"]
    assert_allclose(np.loadtxt(lines[3:-1]) - 1, small_set[6].labels.points_px, atol=1e-3)


def test_dlib(small_set, tmp_path):
    export(small_set, tmp_path, format="dlib")
    images = ElementTree.parse(tmp_path / "test.xml").iter("image")
    for image, sample in zip(images, small_set.split("test"), strict=True):
        assert (tmp_path / image.get("file")).exists()
        parts = {part.get("name"): (int(part.get("x")), int(part.get("y"))) for part in image.iter("part")}
        assert_allclose([parts[name] for name in sorted(parts)], sample.labels.points_px[inside(sample)], atol=0.5)


def test_an_export_replaces_only_an_export_and_only_when_whole(small_set, tmp_path, monkeypatch):
    export(small_set, tmp_path, format="dlib")
    (tmp_path / "truth.csv").write_text("mine")
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(InputError, match=r"truth\.csv: exists"):
        export(small_set, tmp_path)
    monkeypatch.setitem(formats.WRITERS, "pts", lambda task: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        export(small_set, tmp_path, format="pts")
    assert sorted(tmp_path.rglob("*")) == before
    export(small_set, tmp_path, format="coco")
    assert (tmp_path / "truth.csv").read_text() == "mine" and not (tmp_path / "train.xml").exists()


def test_rigid_scans_with_their_own_scheme(tmp_path):
    starter, five = open_heads(None), [36, 45, 30, 48, 54]
    head = starter.load(starter.index.heads[0])
    scan = replace(
        head,
        landmarks=Anchors(head.landmarks.vertices[five], head.landmarks.weights[five]),
        outline=Anchors(head.outline.vertices[:0], head.outline.weights[:0]),
        identity_mm=head.identity_mm[:0],
    )
    file = store_head(tmp_path, Entry(name="", person=""), scan).file
    scans = [(person, mood) for person in ("Zoë, A", "bo") for mood in ("happy", "sad")]
    heads = tuple(Entry(name=person + mood, person=person, expression=mood, file=file) for person, mood in scans)
    write_index(tmp_path, Index(scheme=Scheme(name="five", count=5), heads=heads))
    grid, camera = GridSettings(yaw_deg=(0,), pitch_deg=(0,)), CameraSettings(size_px=(64, 64))
    job = RenderJob(count=4, grid=grid, camera=camera, split=SplitSettings(test=0.5))
    rendered = render(job, tmp_path / "set", heads=tmp_path)
    assert [(sample.person, sample.expression) for sample in rendered] == scans
    assert rendered[0].maps["strips"].shape == (3, 20, 100)
    for format in formats.WRITERS:
        rows = table(export(rendered, tmp_path / format, format=format) / "samples.csv")
        assert [(row["person"], row["expression"]) for row in rows] == scans
        assert rows[0]["split"] == rows[1]["split"] != rows[2]["split"] == rows[3]["split"]
    settings = (tmp_path / "yolo" / "data.yaml").read_text("utf-8")
    assert "kpt_shape: [5, 3]" in settings and "flip_idx" not in settings
