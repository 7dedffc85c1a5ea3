"""Rigid motion of a head.

The head's frame is the camera's when the face is upright and looks back along the axis: x is the subject's left,
y is down, z points to the back of the head.
"""

import math
from dataclasses import dataclass

import numpy as np

from mv3dclm.geometry.arrays import Floats, kernel


@kernel
def rotation_from_vector(x_rad: float, y_rad: float, z_rad: float) -> Floats:
    """The (3, 3) rotation about the vector (x, y, z) by its length (Rodrigues' formula)."""
    x, y, z = x_rad, y_rad, z_rad
    angle = math.sqrt(x * x + y * y + z * z) + 1e-30
    c, s, k = math.cos(angle), math.sin(angle) / angle, 2 * (math.sin(angle / 2) / angle) ** 2
    return np.array(
        (
            (c + k * x * x, k * x * y - s * z, k * x * z + s * y),
            (k * x * y + s * z, c + k * y * y, k * y * z - s * x),
            (k * x * z - s * y, k * y * z + s * x, c + k * z * z),
        )
    )


@kernel
def rotation_towards(x: float, y: float, z: float) -> Floats:
    """The smallest rotation that turns the z axis to the direction (x, y, z)."""
    x += 1e-30  # So that there is an axis even for the direction straight back.
    across = math.hypot(x, y)
    angle = math.atan2(across, z)
    return rotation_from_vector(-y / across * angle, x / across * angle, 0.0)


@kernel
def product(left: Floats, right: Floats, is_left_inverted: bool) -> Floats:
    """Of two rotations."""
    result = np.zeros((3, 3))
    for row in range(3):
        for inner in range(3):
            for column in range(3):
                result[row, column] += (left[inner, row] if is_left_inverted else left[row, inner]) * right[
                    inner, column
                ]
    return result


def rotation_about(axis: int, angle_rad: float) -> Floats:
    """The rotation about x (0), y (1) or z (2)."""
    return rotation_from_vector(*(float(angle_rad) * (axis == each) for each in range(3)))


def angle_between_deg(first: Floats, second: Floats) -> float:
    """The angle of the rotation that takes one (3, 3) rotation to the other."""
    return math.degrees(2 * math.asin(min(1.0, float(np.linalg.norm(first - second)) / math.sqrt(8))))


def _asin(sine: float) -> float:
    return math.asin(max(-1.0, min(1.0, sine)))


@dataclass(frozen=True, slots=True, eq=False)
class Pose:
    rotation: Floats
    """(3, 3), camera from head."""
    translation_mm: Floats
    """(3,), the head's origin in the camera's frame."""

    def apply(self, points_head_mm: Floats) -> Floats:
        return points_head_mm @ self.rotation.T + self.translation_mm

    @property
    def euler_xyz_rad(self) -> tuple[float, float, float]:
        """OpenFace's `pose_Rx`, `pose_Ry` and `pose_Rz`: R = Rx Ry Rz. Unsteady near 90° of yaw."""
        r = self.rotation.tolist()
        return math.atan2(-r[1][2], r[2][2]), _asin(r[0][2]), math.atan2(-r[0][1], r[0][0])

    @property
    def yaw_pitch_roll_deg(self) -> tuple[float, float, float]:
        """R = Ry Rx Rz. Positive: nose to the picture's left, nose down, crown to the picture's right."""
        r = self.rotation.tolist()
        yaw, pitch, roll = math.atan2(r[0][2], r[2][2]), _asin(-r[1][2]), math.atan2(r[1][0], r[1][1])
        return math.degrees(yaw), math.degrees(pitch), math.degrees(roll)
