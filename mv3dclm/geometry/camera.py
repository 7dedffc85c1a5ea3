"""The pinhole camera. Its frame has x right, y down and z away; a pixel's centre lies at whole numbers."""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from mv3dclm.geometry.arrays import Floats, kernel

_VIDEO_FOCAL_IN_SIDES = 1.2  # 45° across.
_STILL_FOCAL_IN_SIDES = 4.0
_NO_MOTION = np.zeros(3)


@dataclass(frozen=True, slots=True)
class Camera:
    focal_px: tuple[float, float]
    centre_px: tuple[float, float]
    distortion: tuple[float, ...] = ()
    """OpenCV's coefficients, in its order."""

    @classmethod
    def centred(cls, width_px: int, height_px: int, focal_px: float) -> Self:
        return cls((focal_px, focal_px), ((width_px - 1) / 2, (height_px - 1) / 2))

    @classmethod
    def for_video(cls, width_px: int, height_px: int) -> Self:
        """Midway between a webcam and a zoom lens, so that neither has its head turns misread by much."""
        return cls.centred(width_px, height_px, _VIDEO_FOCAL_IN_SIDES * max(width_px, height_px))

    @classmethod
    def for_still(cls, width_px: int, height_px: int) -> Self:
        """A long lens, because a still is often a crop of a larger picture."""
        return cls.centred(width_px, height_px, _STILL_FOCAL_IN_SIDES * max(width_px, height_px))

    @classmethod
    def from_fov(cls, width_px: int, height_px: int, horizontal_fov_deg: float) -> Self:
        return cls.centred(width_px, height_px, width_px / 2 / math.tan(math.radians(horizontal_fov_deg) / 2))

    def as_matrix(self) -> Floats:
        (focal_x, focal_y), (centre_x, centre_y) = self.focal_px, self.centre_px
        return np.array([[focal_x, 0, centre_x], [0, focal_y, centre_y], [0, 0, 1.0]])

    def project(self, points_camera_mm: Floats) -> Floats:
        """Map (n, 3) points to (n, 2) pixels."""
        if self.distortion:
            lens = self.as_matrix(), np.array(self.distortion)
            pixels, _ = cv2.projectPoints(points_camera_mm.astype(float), _NO_MOTION, _NO_MOTION, *lens)
            return np.asarray(pixels, float).reshape(-1, 2)
        return _projected(np.ascontiguousarray(points_camera_mm, float), *map(float, self.focal_px + self.centre_px))

    def unproject(self, points_px: Floats) -> Floats:
        """Map (n, 2) pixels to the (n, 2) points that they show on the plane z = 1."""
        if self.distortion:
            flat = cv2.undistortPoints(points_px.astype(float)[:, None], self.as_matrix(), np.array(self.distortion))
            return np.asarray(flat, float).reshape(-1, 2)
        return (points_px - self.centre_px) / self.focal_px


@kernel
def _projected(points_mm: Floats, focal_x: float, focal_y: float, centre_x: float, centre_y: float) -> Floats:
    pixels = np.empty((len(points_mm), 2))
    for point in range(len(pixels)):
        pixels[point, 0] = points_mm[point, 0] / points_mm[point, 2] * focal_x + centre_x
        pixels[point, 1] = points_mm[point, 1] / points_mm[point, 2] * focal_y + centre_y
    return pixels
