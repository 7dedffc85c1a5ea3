"""The table's groups of measurements: their names, decimals and values."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mv3dclm.errors import InputError
from mv3dclm.geometry.arrays import Floats
from mv3dclm.geometry.camera import Camera
from mv3dclm.geometry.face import Face
from mv3dclm.geometry.pose import Pose, rotation_towards
from mv3dclm.geometry.scheme import IBUG68, Scheme
from mv3dclm.media.measures import MEASURE_NAMES, measures_mm

DEFAULT_GROUPS = ("pose", "points", "points_3d", "params", "angles", "view", "visible")
GROUPS = (*DEFAULT_GROUPS, "measures")


class Group(NamedTuple):
    decimals: dict[str, int]
    """By the column's name, in order."""
    values: Callable[[Face, Camera], ArrayLike]


def column_groups(names: Sequence[str] | None, scheme: Scheme, mode_count: int) -> list[Group]:
    """The named groups in the order given, or the default ones."""
    names = DEFAULT_GROUPS if names is None else names
    if unknown := [name for name in names if name not in GROUPS]:
        raise InputError(f"{unknown[0]!r} is no group of columns; choose from {', '.join(GROUPS)}")
    if "measures" in names and (scheme.name, scheme.count) != (IBUG68.name, IBUG68.count):
        raise InputError(f"the `measures` columns need the {IBUG68.name} scheme, and this model has {scheme.name}")

    def per_point(letters: str, decimals: int) -> dict[str, int]:
        return {f"{letter}_{point}": decimals for letter in letters for point in range(scheme.count)}

    pose = {"pose_Tx": 1, "pose_Ty": 1, "pose_Tz": 1, "pose_Rx": 3, "pose_Ry": 3, "pose_Rz": 3}
    params = [f"p_{name}" for name in ("scale", "rx", "ry", "rz", "tx", "ty", *range(mode_count))]
    groups = {
        "pose": Group(pose, lambda face, _: (*face.pose.translation_mm.tolist(), *face.pose.euler_xyz_rad)),
        "points": Group(per_point("xy", 2), lambda face, _: face.points.T.ravel()),  # Tenths would add tremble.
        "points_3d": Group(per_point("XYZ", 1), lambda face, _: face.points_3d.T.ravel()),
        "params": Group(dict.fromkeys(params, 3), _params),
        "angles": Group({"yaw_deg": 2, "pitch_deg": 2, "roll_deg": 2}, lambda face, _: face.pose.yaw_pitch_roll_deg),
        "view": Group({"view": 0}, lambda face, _: (face.view,)),
        "visible": Group(per_point("v", 0), lambda face, _: face.visible),
        "measures": Group(dict.fromkeys(MEASURE_NAMES, 2), lambda face, _: measures_mm(face)),
    }
    return [groups[name] for name in dict.fromkeys(names)]


def _params(face: Face, camera: Camera) -> Floats:
    """OpenFace's weak-perspective parameters, whose rotation is the one that the picture shows, then the shape."""
    origin_mm = face.pose.translation_mm
    x_mm, y_mm, z_mm = origin_mm.tolist()
    seen = Pose(rotation_towards(x_mm, y_mm, z_mm).T @ face.pose.rotation, origin_mm)
    rigid = (camera.focal_px[0] / z_mm, *seen.euler_xyz_rad, *camera.project(origin_mm[None])[0].tolist())
    return np.concatenate((rigid, face.shape))
