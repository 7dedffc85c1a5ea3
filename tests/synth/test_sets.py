import csv
import shutil

import av
import cv2
import msgspec
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mv3dclm import InputError, RenderedSet, render
from mv3dclm.geometry.scheme import IBUG68
from mv3dclm.geometry.views import VIEWS_DEG, view_angles
from mv3dclm.synth.acting import acted
from mv3dclm.synth.job import CameraSettings, GridSettings, RenderJob, SequenceSettings
from mv3dclm.synth.labels import Visibility
from mv3dclm.synth.rendering import open_heads
from mv3dclm.synth.sampler import Sampler

CAMERA = CameraSettings(size_px=(96, 96))


def test_a_stored_sample_is_the_rendered_one(small_set):
    stored, made = small_set[-3], Sampler(small_set.manifest.job, open_heads(None))[21]
    for read, true in zip(stored.labels, made.labels, strict=True):
        assert_allclose(read, true, atol=1e-3)
    assert_allclose(stored.maps["depth_mm"], made.maps["depth_mm"], atol=0.02)
    assert_allclose(stored.maps["normals"], made.maps["normals"], atol=0.01)
    assert_array_equal(stored.maps["depth_mm"] > 0, stored.mask > 0)
    assert np.abs(stored.picture.astype(int) - made.picture).mean() < 8
    assert cv2.imdecode(np.fromfile(small_set.folder / "poses.png", np.uint8), cv2.IMREAD_COLOR).std() > 0


def test_a_data_loader_takes_the_set(small_set):
    data = pytest.importorskip("torch.utils.data")
    batches = list(data.DataLoader(small_set, 8, shuffle=True, num_workers=1, multiprocessing_context="spawn"))
    assert batches[0].picture.shape == (8, 80, 96, 3)
    assert batches[0].labels.points_px.shape == (8, 68, 2)
    assert batches[0].maps["depth_mm"].shape == (8, 80, 96)
    assert sorted(int(person) for batch in batches for person in batch.labels.person) == sorted([*range(12)] * 2)


def test_no_person_is_in_both_splits(small_set):
    train, test = ({int(sample.labels.person) for sample in small_set.split(name)} for name in ("train", "test"))
    assert (len(train), len(test), train & test) == (9, 3, set())


def test_a_damaged_shard_is_named_and_the_rest_reads(small_set, tmp_path):
    shutil.copytree(small_set.folder, tmp_path / "set")
    path = tmp_path / "set" / "shards" / "000001.npz"
    path.write_bytes(path.read_bytes()[:2000])
    damaged = RenderedSet(tmp_path / "set")
    assert_array_equal(damaged[4].picture, small_set[4].picture)
    with pytest.raises(InputError, match=r"000001\.npz"):
        damaged[2]


def test_a_grid_has_each_view_with_its_strips(tmp_path):
    job = RenderJob(count=15, grid=GridSettings(), camera=CAMERA)
    samples = list(render(job, tmp_path))
    assert {tuple(np.rint(view_angles(each.labels.pose)[:2])) for each in samples} == set(VIEWS_DEG)
    assert_array_equal(samples[0].labels.neutral_head_mm, samples[14].labels.neutral_head_mm)
    sample, points = Sampler(job, open_heads(None))[5], list(IBUG68.template_points)
    strips, masks = samples[5].maps["strips"], samples[5].maps["strip_masks"]
    assert strips.shape == masks.shape == (3, 20, 500)
    seen = sample.labels.visibility[points] == Visibility.VISIBLE
    assert 0 < seen.sum() < 25
    assert not masks.reshape(3, 20, 25, 20)[:, :, ~seen].any()
    nose, half = 20 * points.index(30), cv2.pyrDown(cv2.cvtColor(sample.picture, cv2.COLOR_RGB2GRAY))
    expected = cv2.getRectSubPix(half, (20, 20), (sample.labels.points_px[30] / 2).tolist())
    assert_allclose(strips[1, :, nose : nose + 20].astype(int), expected, atol=4)


def test_a_sequence_follows_its_script_and_becomes_a_video(tmp_path):
    script = SequenceSettings(frames=5, rate_hz=10, yaw_deg=(0, 40), expressions=("neutral", "shout"), alternate=True)
    rendered = render(RenderJob(count=10, sequence=script, camera=CAMERA), tmp_path)
    gaps_mm = [np.linalg.norm(np.subtract(*rendered[frame].labels.points_head_mm[[62, 66]])) for frame in (0, 4)]
    assert gaps_mm[1] > gaps_mm[0] + 10
    rows = list(csv.DictReader((tmp_path / "videos" / "000001.csv").read_text().splitlines()))
    assert_allclose([float(row["yaw_deg"]) for row in rows], [0, -10, -20, -30, -40], atol=0.01)
    with av.open(tmp_path / "videos" / "000001.mp4") as video:
        frames = list(video.decode(video=0))
    assert_allclose([frame.time for frame in frames], [float(row["timestamp"]) for row in rows])
    assert np.abs(frames[4].to_ndarray(format="rgb24").astype(int) - rendered[9].picture).mean() < 8


def test_speech_and_blinks_move_the_face():
    script = SequenceSettings(frames=90, expressions=("neutral",), speech=("ah", "p"), blinks=True)
    weights = [acted(RenderJob(), script, frame, ()).weights for frame in range(90)]
    for name, reach in ("jawOpen", 0.35), ("eyeBlinkLeft", 0.9):
        assert np.ptp([each.get(name, 0) for each in weights]) > reach
    with pytest.raises(InputError, match="'smlie'"):
        acted(RenderJob(), msgspec.structs.replace(script, expressions=("smlie",)), 0, ())
