"""Rendered inputs for the tests of tracking, and measures of what comes out."""

from functools import cache

import msgspec
import numpy as np

import mv3dclm
from mv3dclm.geometry.pose import angle_between_deg
from mv3dclm.media.frames import as_grey
from mv3dclm.synth.job import RenderJob
from mv3dclm.synth.rendering import open_heads
from mv3dclm.synth.sampler import Sampler

BACKDROP = 110
_STUDIO = {
    "background": "plain",
    "camera": {"size_px": [320, 240], "field_mm": [360, 360], "fov_deg": 50},
    "face": {"expression": 0, "beard": 0, "makeup": 0},
    "props": {"hair": 1, "glasses": 0, "hat": 0, "mask": 0, "occluder": 0, "torso": 1},
    "light": {"azimuth_deg": [0, 0], "elevation_deg": [25, 25], "ambient": [0.5, 0.5], "exposure": [1, 1]},
    "sensor": {"blur_px": 0, "noise": 2},
}


def rendered(frames, seed=1, *, camera=None, face=None, props=None, **sequence):
    """The labelled samples of one person's video. `sequence` and the rest are settings of a render job."""
    changes = {"camera": camera, "face": face, "props": props}
    job = _STUDIO | {name: _STUDIO[name] | (change or {}) for name, change in changes.items()}
    job |= {"seed": seed, "sequence": {"frames": max(frames, 2), **sequence}}
    sampler = Sampler(msgspec.convert(job, RenderJob), open_heads(None))
    return [sampler[index] for index in range(frames)]


@cache
def _cutout(person, side_px):
    camera = {"size_px": [side_px, side_px], "field_mm": [320, 320], "fov_deg": 25}
    (sample,) = rendered(1, person, camera=camera, props={"torso": 0})
    return as_grey(sample.picture), sample.mask > 0


def scene(places_px, size_px=(480, 240), side_px=160):
    """A grey picture with each numbered person's head at (x, y). A face is about 0.45 of `side_px` wide."""
    width_px, height_px = size_px
    canvas = np.full((height_px + 4 * side_px, width_px + 4 * side_px), BACKDROP, np.uint8)
    for person, (x, y, *own_side_px) in places_px.items():
        pixels, is_head = _cutout(person, *own_side_px or [side_px])
        left, top = (round(middle) + 2 * side_px - len(pixels) // 2 for middle in (x, y))
        np.copyto(canvas[top : top + len(pixels), left : left + len(pixels)], pixels, where=is_head)
    return canvas[2 * side_px : -2 * side_px, 2 * side_px : -2 * side_px].copy()


def tracked(pictures, **options):
    """The list of faces in each picture."""
    tracker = mv3dclm.Tracker(**options)
    return [tracker.update(picture) for picture in pictures]


def followed(samples, **options):
    """With the true camera: the face in each sample, or None."""
    frames = tracked((sample.picture for sample in samples), camera=samples[0].labels.camera, **options)
    return [faces[0] if faces else None for faces in frames]


def rotation_errors_deg(faces, samples):
    """NaN where there is no face."""
    pairs = zip(faces, samples, strict=True)
    return np.array([angle_between_deg(f.pose.rotation, s.labels.rotation) if f else np.nan for f, s in pairs])


def size_px(points_px):
    return np.sqrt(np.ptp(points_px, axis=0).prod())


def error_percent(face, sample):
    """The mean distance of the points from the truth, as a share of the face's size."""
    return 100 * np.linalg.norm(face.points - sample.labels.points_px, axis=1).mean() / size_px(sample.labels.points_px)


def table_points(table):
    """(rows, 68, 2)."""
    return np.stack([table[[f"{axis}_{point}" for point in range(68)]].to_numpy() for axis in "xy"], axis=-1)
