"""What tracking reports."""

from dataclasses import dataclass
from typing import Literal

from mv3dclm.geometry.arrays import Bools, Floats
from mv3dclm.geometry.pose import Pose

type Jaw = Literal["outline", "fixed"]


@dataclass(frozen=True, slots=True, eq=False)
class Face:
    id: int
    confidence: float
    """From 0 to 1."""
    points: Floats
    """(n, 2) pixels."""
    points_3d: Floats
    """(n, 3) fixed points of the head, in millimetres in the camera's frame."""
    visible: Bools
    """(n,), false where the head itself hides the point."""
    pose: Pose
    view: int
    """An index into `VIEWS_DEG`."""
    shape: Floats
    """The weights of the shape model's modes, in standard deviations."""


@dataclass(frozen=True, slots=True, eq=False)
class FrameResult:
    frame: int
    """Counted from 1."""
    time_s: float
    faces: list[Face]
