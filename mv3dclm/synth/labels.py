"""The labels of a rendered sample."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from mv3dclm.geometry.arrays import Floats, Ints, Pixels
from mv3dclm.geometry.camera import Camera
from mv3dclm.geometry.pose import Pose
from mv3dclm.synth.scene import SUPERSAMPLING, Drawing, Region

_DEPTH_TOLERANCE_MM = 4.0
_NEIGHBOURS = np.array([(dx, dy) for dy in (-1, 0, 1) for dx in (-1, 0, 1)])


class Visibility(IntEnum):
    VISIBLE = 0
    HIDDEN = 1
    """Behind the head itself."""
    COVERED = 2
    """Behind hair or a prop."""
    OUTSIDE = 3
    """Beyond the picture's edge."""


class Labels(NamedTuple):
    """Of one sample, or of many with one more axis in front. n counts the points, m those of the outline."""

    points_px: Floats
    """(n, 2), with the jaw on the visible outline."""
    fixed_px: Floats
    """(n, 2), with the jaw at fixed points of the head."""
    visibility: Pixels
    """(n,) `Visibility` of `points_px`."""
    fixed_visibility: Pixels
    points_head_mm: Floats
    """(n, 3) fixed points in the head's frame."""
    neutral_head_mm: Floats
    """(n, 3), the same person with no expression."""
    tracks_head_mm: Floats
    """(m, c, 3), the candidates for the outline."""
    neutral_tracks_head_mm: Floats
    rotation: Floats
    translation_mm: Floats
    focal_px: Floats
    centre_px: Floats
    skin_colour: Floats
    """(3,) RGB from 0 to 1, before lighting."""
    head: Ints
    """The number of the library's head."""
    person: Ints
    """The number of the rendered person, which is also that of the sequence."""

    @property
    def pose(self) -> Pose:
        return Pose(self.rotation.astype(float), self.translation_mm.astype(float))

    @property
    def camera(self) -> Camera:
        (focal_x, focal_y), (centre_x, centre_y) = self.focal_px.tolist(), self.centre_px.tolist()
        return Camera((focal_x, focal_y), (centre_x, centre_y))

    @property
    def points_3d_mm(self) -> Floats:
        """(n, 3) fixed points in the camera's frame."""
        return self.pose.apply(self.points_head_mm)


def visibility(points_camera_mm: Floats, camera: Camera, drawing: Drawing) -> Pixels:
    """A point is visible where the depth buffer, at or beside it, holds nothing clearly nearer."""
    at = np.rint((camera.project(points_camera_mm) + 0.5) * SUPERSAMPLING - 0.5).astype(int)
    last = np.array(drawing.depth_mm.shape[::-1]) - 1
    x, y = np.clip(at[:, None] + _NEIGHBOURS, 0, last).transpose(2, 0, 1)
    seen = drawing.depth_mm[y, x].max(axis=1) > points_camera_mm[:, 2] - _DEPTH_TOLERANCE_MM
    behind_head = (drawing.regions[y, x] == Region.HEAD).any(axis=1)
    cases = [((at < 0) | (at > last)).any(axis=1), seen, behind_head]
    kinds = [Visibility.OUTSIDE, Visibility.VISIBLE, Visibility.HIDDEN]
    return np.select(cases, kinds, Visibility.COVERED).astype(np.uint8)
