"""What changes from picture to picture: pose, camera, light and expression."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from mv3dclm.geometry.arrays import Floats
from mv3dclm.geometry.camera import Camera
from mv3dclm.geometry.pose import Pose, rotation_about, rotation_towards
from mv3dclm.geometry.views import ViewAngles, pose_from_view, view_angles
from mv3dclm.synth.acting import acted
from mv3dclm.synth.chance import Stream, between, generator, log_between
from mv3dclm.synth.expressions import Expression, random_expression
from mv3dclm.synth.job import CameraSettings, GridSettings, LightSettings, PoseSettings, RenderJob, SequenceSettings
from mv3dclm.synth.scene import Lighting


@dataclass(frozen=True, slots=True, eq=False)
class Shot:
    pose: Pose
    head_from_body: Floats
    camera: Camera
    lighting: Lighting
    expression: Expression


def still(job: RenderJob, index: int, shape_names: Collection[str]) -> Shot:
    rng = generator(job.seed, Stream.SHOT, index)
    camera, distance_mm = _random_camera(rng, job.camera)
    place = rng.uniform(-2, 2, 2) * job.camera.shift
    angles = _grid_angles(rng, job.grid, index) if job.grid else _random_angles(rng, job.pose)
    pose = pose_from_view(angles, _translation(camera, job.camera, place, distance_mm))
    # All views of a grid show the same face.
    mood = generator(job.seed, Stream.EXPRESSION, job.person_of(index)) if job.grid else rng
    expression = random_expression(mood, shape_names, job.face.expression)
    return Shot(pose, _body(rng, pose), camera, _random_lighting(rng, job.light, pose), expression)


def sequence_frame(job: RenderJob, sequence: SequenceSettings, index: int, shape_names: Collection[str]) -> Shot:
    number, frame = divmod(index, sequence.frames)
    rng = generator(job.seed, Stream.SHOT, number)

    def now(keys: tuple[float, ...]) -> float:
        return float(np.interp(frame, np.linspace(0, sequence.frames - 1, len(keys)), keys))

    side = -1 if sequence.alternate and number % 2 else 1
    camera, distance_mm = _random_camera(rng, job.camera)
    translation_mm = _translation(camera, job.camera, np.array([side * now(sequence.x), now(sequence.y)]), distance_mm)
    yaw, pitch, roll = np.radians(
        [side * now(sequence.yaw_deg), now(sequence.pitch_deg), side * now(sequence.roll_deg)]
    )
    turn = rotation_about(1, yaw) @ rotation_about(0, pitch) @ rotation_about(2, roll)
    pose = Pose(rotation_towards(*translation_mm) @ turn, translation_mm)

    expression = acted(job, sequence, index, shape_names)
    return Shot(pose, _body(rng, pose), camera, _random_lighting(rng, job.light, pose), expression)


def _random_camera(rng: Generator, settings: CameraSettings) -> tuple[Camera, float]:
    """The camera, and the distance at which the picture's shorter side spans the field."""
    px_per_mm = min(settings.size_px) / log_between(rng, settings.field_mm)
    if settings.fov_deg is not None:
        camera = Camera.from_fov(*settings.size_px, settings.fov_deg)
        return camera, camera.focal_px[0] / px_per_mm
    distance_mm = log_between(rng, settings.distance_mm)
    return Camera.centred(*settings.size_px, px_per_mm * distance_mm), distance_mm


def _translation(camera: Camera, settings: CameraSettings, place: Floats, distance_mm: float) -> Floats:
    """`place` runs from -1 at the picture's left or top edge to 1 at the opposite one."""
    return distance_mm * np.append(place * settings.size_px / 2 / camera.focal_px, 1)


def _random_angles(rng: Generator, settings: PoseSettings) -> ViewAngles:
    ranges = settings.yaw_deg, settings.pitch_deg, settings.roll_deg
    # Shares of each range: near its middle for everyday poses; else yaw is even, and pitch favours the middle mildly.
    shapes = (9, 14, 4) if rng.random() < settings.everyday else (1, 1.6, 2)
    return ViewAngles(*(low + rng.beta(k, k) * (high - low) for (low, high), k in zip(ranges, shapes, strict=True)))


def _grid_angles(rng: Generator, grid: GridSettings, index: int) -> ViewAngles:
    row, column = divmod(index % grid.views, len(grid.yaw_deg))
    return ViewAngles(*(rng.uniform(-1, 1, 3) * grid.jitter_deg + (grid.yaw_deg[column], grid.pitch_deg[row], 0)))


def _body(rng: Generator, pose: Pose) -> Floats:
    """The body follows the head only part of the way."""
    yaw, pitch, roll = np.radians(view_angles(pose)) * rng.uniform(0, (0.75, 0.6, 0.6))
    return (rotation_about(2, roll * math.cos(yaw)) @ rotation_about(0, pitch) @ rotation_about(1, yaw)).T


def _random_lighting(rng: Generator, settings: LightSettings, pose: Pose) -> Lighting:
    def direction(azimuth_deg: float, elevation_deg: float) -> Floats:
        azimuth, elevation = math.radians(azimuth_deg), math.radians(elevation_deg)
        level = math.cos(elevation)
        return np.array([level * math.sin(azimuth), -math.sin(elevation), -level * math.cos(azimuth)]) @ pose.rotation

    def colour(strength: float) -> Floats:
        warmth = rng.normal(0, 0.13)
        return strength * np.array([1 + warmth, 1, 1 - warmth])

    def central(ends: tuple[float, float]) -> float:
        return ends[0] + rng.beta(2, 2) * (ends[1] - ends[0])

    ambient, power = between(rng, settings.ambient), between(rng, settings.exposure) ** 2.2
    fill = rng.uniform(0, 0.7)
    return Lighting(
        key_direction=direction(central(settings.azimuth_deg), central(settings.elevation_deg)),
        key_colour=colour(1.5 * power * (1 - ambient)),
        key_softness_mm=rng.uniform(0, 9),
        fill_direction=direction(1.3 * between(rng, settings.azimuth_deg), between(rng, settings.elevation_deg) / 2),
        fill_colour=colour(1.6 * power * ambient * fill),
        sky_direction=direction(0, rng.uniform(20, 90)),
        sky_colour=colour(1.3 * power * ambient * (1 - fill)),
    )
