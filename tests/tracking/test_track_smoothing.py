"""Smoothing removes tremble, and nothing else."""

import numpy as np
import pytest
from footage import followed, rendered, size_px

from mv3dclm.geometry.pose import angle_between_deg
from mv3dclm.media.measures import MEASURE_NAMES, measures_mm


def tremble_percent(faces):
    points_px = np.array([face.points for face in faces])
    return 100 * np.linalg.norm(points_px - points_px.mean(axis=0), axis=2).mean() / size_px(points_px[0])


def test_t6_a_still_head_does_not_tremble(turn):
    rng, still = np.random.default_rng(0), turn[0]
    noisy = (still.picture + rng.normal(0, 4, (*still.picture.shape[:2], 1)) for _ in range(90))
    samples = [still._replace(picture=picture.clip(0, 255).astype(np.uint8)) for picture in noisy]
    faces, raw = followed(samples), followed(samples, smoothing=0)
    mean_rotation = np.mean([face.pose.rotation for face in faces], axis=0)
    assert tremble_percent(faces) < min(0.3, 0.7 * tremble_percent(raw))
    assert np.sqrt(np.mean([angle_between_deg(face.pose.rotation, mean_rotation) ** 2 for face in faces])) < 0.3


def test_t6_a_turn_of_90_degrees_a_second_lags_by_at_most_a_frame():
    samples = rendered(61, yaw_deg=[0, 0, 30, 60, 30, 0, 0])
    smooth_deg, raw_deg = ([f.pose.yaw_pitch_roll_deg[0] for f in followed(samples, smoothing=s)] for s in (1, 0))
    assert abs(np.subtract(smooth_deg, raw_deg)).max() <= 3


def test_a_blink_keeps_its_depth_and_its_frame():
    samples = rendered(90, blinks=True, camera={"field_mm": [280, 280]})
    eye = MEASURE_NAMES.index("left_eye_open_mm")
    smooth_mm, raw_mm = (np.array([measures_mm(f)[eye] for f in followed(samples, smoothing=s)]) for s in (1, 0))
    smooth_depth_mm, raw_depth_mm = (np.median(opening_mm) - opening_mm.min() for opening_mm in (smooth_mm, raw_mm))
    assert raw_depth_mm > 0.5 * np.median(raw_mm)
    assert smooth_depth_mm == pytest.approx(raw_depth_mm, rel=0.1)
    assert abs(smooth_mm.argmin() - raw_mm.argmin()) <= 1


def test_a_switch_of_view_shows_no_jump():
    samples = rendered(121, yaw_deg=[0, 60, 0])
    faces = followed(samples)
    errors_px = np.array([face.points - sample.labels.points_px for face, sample in zip(faces, samples, strict=True)])
    jumps_percent = 100 * np.linalg.norm(np.diff(errors_px, axis=0), axis=2).mean(axis=1) / size_px(faces[0].points)
    switches = np.flatnonzero(np.diff([face.view for face in faces]))
    assert len(switches) >= 4
    assert jumps_percent[switches].max() < 0.5
