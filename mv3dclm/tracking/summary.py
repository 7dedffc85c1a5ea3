"""What a run tells its user."""

import math
from collections.abc import Callable

import msgspec

from mv3dclm.errors import InputError
from mv3dclm.geometry.camera import Camera

type Report = Callable[[str | InputError], None]
"""Called with each line for the user, and with the error of each file that a run passes over."""


def quiet(line: str | InputError) -> None:
    """The `Report` that shows nothing."""


class Summary(msgspec.Struct, frozen=True, kw_only=True):
    """Of one recording."""

    name: str
    frames: int
    frames_with_faces: int
    ids: int
    saw_others: bool
    dropped_frames: int
    assumed_camera: str
    """Empty if the camera was given."""

    def __str__(self) -> str:
        share = self.frames_with_faces / max(self.frames, 1)
        parts = [f"{self.name}: a face in {self.frames_with_faces} of {self.frames} frames ({share:.0%})"]
        parts += [f"{self.ids} ids"] * (self.ids > 1)
        parts += [f"{self.dropped_frames} more frames dropped to keep up"] * bool(self.dropped_frames)
        parts += ["other faces were seen and not tracked (see --faces)"] * self.saw_others
        parts += [f"assumed {self.assumed_camera} (see --camera and --fov)"] * bool(self.assumed_camera)
        return "; ".join(parts)


def described(camera: Camera, width_px: int) -> str:
    (focal_px, _), (x, y) = camera.focal_px, camera.centre_px
    fov_deg = math.degrees(2 * math.atan(width_px / 2 / focal_px))
    return f"a focal length of {focal_px:.0f} px, centre ({x:g}, {y:g}), field of view {fov_deg:.0f} degrees"
