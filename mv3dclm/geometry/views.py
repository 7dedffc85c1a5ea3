"""The 15 views and their selector.

A view is the head's rotation relative to the ray from the camera to the head, R = Ray · Rz(roll) Rx(pitch) Ry(yaw).
Roll is about the ray, so yaw and pitch alone decide which side of the head is seen, wherever it is in the frame.
"""

import math
from typing import NamedTuple

import numpy as np

from mv3dclm.geometry.arrays import Floats
from mv3dclm.geometry.pose import Pose, product, rotation_about, rotation_towards

VIEW_STEP_DEG = 30
VIEWS_DEG = tuple((yaw, pitch) for pitch in (-30, 0, 30) for yaw in (-60, -30, 0, 30, 60))
"""The (yaw, pitch) of each view, by its number."""
FRONTAL_VIEW = VIEWS_DEG.index((0, 0))
STORED_VIEWS = tuple(view for view, (yaw, _) in enumerate(VIEWS_DEG) if yaw >= 0)
"""The views that a scheme with mirror pairs trains. The others are their mirror images."""
HYSTERESIS_DEG = 4.0


class ViewAngles(NamedTuple):
    yaw_deg: float
    pitch_deg: float
    roll_deg: float


def view_angles(pose: Pose) -> ViewAngles:
    r = product(rotation_towards(*pose.translation_mm.tolist()), pose.rotation, True).tolist()
    yaw, roll = math.atan2(-r[2][0], r[2][2]), math.atan2(-r[0][1], r[1][1])
    pitch = math.atan2(r[2][1], math.hypot(r[2][0], r[2][2]))
    return ViewAngles(math.degrees(yaw), math.degrees(pitch), math.degrees(roll))


def pose_from_view(angles: ViewAngles, translation_mm: Floats) -> Pose:
    yaw, pitch, roll = np.radians(angles)
    relative = rotation_about(2, roll) @ rotation_about(0, pitch) @ rotation_about(1, yaw)
    return Pose(rotation_towards(*map(float, translation_mm)) @ relative, np.asarray(translation_mm, float))


def mirrored_view(view: int) -> int:
    yaw, pitch = VIEWS_DEG[view]
    return VIEWS_DEG.index((-yaw, pitch))


def covers(view: int, yaw_deg: float, pitch_deg: float, margin_deg: float = 0.0) -> bool:
    """Whether the angles lie in the view's cell, widened by a margin. The outer cells have no outer edge."""
    view_yaw, view_pitch = VIEWS_DEG[view]
    apart_deg = max(abs(min(max(yaw_deg, -60), 60) - view_yaw), abs(min(max(pitch_deg, -30), 30) - view_pitch))
    return apart_deg <= VIEW_STEP_DEG / 2 + margin_deg


def select_view(angles: ViewAngles, current: int | None = None) -> int:
    """The nearest view, unless the current one is less than `HYSTERESIS_DEG` out of its cell."""
    if current is not None and covers(current, angles.yaw_deg, angles.pitch_deg, HYSTERESIS_DEG):
        return current
    column = min(max(round(angles.yaw_deg / VIEW_STEP_DEG), -2), 2) + 2
    row = min(max(round(angles.pitch_deg / VIEW_STEP_DEG), -1), 1) + 1
    return 5 * row + column
