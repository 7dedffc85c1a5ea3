"""Looking straight at a head, and cutting upright canvases of it out of a picture.

A sight is a camera turned to face the head and rolled with it. Places in it are millimetres on the plane that lies
across its axis at the head's distance, so that they depend neither on the lens nor on the place in the frame.
"""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from mv3dclm.geometry.arrays import Bools, Floats, Pixels, kernel
from mv3dclm.geometry.camera import Camera
from mv3dclm.geometry.pose import Pose, rotation_from_vector, rotation_towards
from mv3dclm.geometry.shape import Fit

_LONGEST_STEP_PX = 1.5  # Bilinear sampling aliases beyond this, so the picture is halved first.
_REGION_MARGIN = 0.1
_WARP = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


@dataclass(frozen=True, slots=True, eq=False)
class Sight:
    rotation: Floats
    """(3, 3), camera from sight."""
    distance_mm: float

    @classmethod
    def at(cls, place_camera_mm: Floats, roll_rad: float) -> Self:
        x, y, z = place_camera_mm.tolist()
        return cls(rotation_towards(x, y, z) @ rotation_from_vector(0.0, 0.0, roll_rad), math.hypot(x, y, z))

    @classmethod
    def of(cls, pose: Pose) -> Self:
        x, y, z = pose.translation_mm.tolist()
        ray = rotation_towards(x, y, z)
        across, down, _ = (pose.rotation[:, 1] @ ray).tolist()
        return cls(ray @ rotation_from_vector(0.0, 0.0, math.atan2(-across, down)), math.hypot(x, y, z))

    def seen(self, fit: Fit) -> Fit:
        """The fit in the sight's frame."""
        return Fit(Pose(self.rotation.T @ fit.pose.rotation, fit.pose.translation_mm @ self.rotation), fit.shape)

    def in_camera(self, seen: Fit) -> Fit:
        return Fit(Pose(self.rotation @ seen.pose.rotation, self.rotation @ seen.pose.translation_mm), seen.shape)

    def places_mm(self, points_camera: Floats) -> Floats:
        """Where (n, 3) points, or rays, cross the plane."""
        turned = points_camera @ self.rotation
        return turned[:, :2] * (self.distance_mm / turned[:, 2:])

    def points_camera_mm(self, places_mm: Floats) -> Floats:
        return places_mm @ self.rotation[:, :2].T + self.distance_mm * self.rotation[:, 2]


@kernel
def _homography(lens: Floats, rotation: Floats, step: float, left: int, top: int, width: int, height: int) -> Floats:
    """Rows 0 to 2: the picture's pixels from the canvas's. Rows 3 and 4: the least and greatest x and y it reaches."""
    result = np.zeros((5, 3))
    for row in range(3):
        for inner in range(3):
            result[row, 0] += lens[row, inner] * rotation[inner, 0] * step
            result[row, 1] += lens[row, inner] * rotation[inner, 1] * step
            result[row, 2] += lens[row, inner] * rotation[inner, 2]
        result[row, 2] += result[row, 0] * left + result[row, 1] * top
    for corner in range(4):
        x, y = corner % 2 * width, corner // 2 * height
        depth = max(result[2, 0] * x + result[2, 1] * y + result[2, 2], 1e-3)
        for axis in range(2):
            reached = (result[axis, 0] * x + result[axis, 1] * y + result[axis, 2]) / depth
            result[3, axis] = min(result[3, axis], reached) if corner else reached
            result[4, axis] = max(result[4, axis], reached) if corner else reached
    return result


def halved(grey: Pixels) -> Pixels:
    """Each pixel is the mean of four. An odd last row or column is dropped."""
    height, width = max(grey.shape[0] // 2, 1), max(grey.shape[1] // 2, 1)
    return np.asarray(cv2.resize(grey[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA))


class Picture:
    """Grey or RGB pixels with their camera. Only the region around a head is ever made grey and shrunk."""

    def __init__(self, pixels: Pixels, camera: Camera) -> None:
        self.pixels, self.camera = pixels, camera
        self._lens = camera.as_matrix()
        self._region = (0, 0, 0, 0)
        self._levels: list[Pixels] = []

    def shows(self, points_camera_mm: Floats) -> Bools:
        height, width = self.pixels.shape[:2]
        x, y = self.camera.project(points_camera_mm).T
        return np.asarray((x >= 0) & (y >= 0) & (x <= width - 1) & (y <= height - 1))

    def level(self, halvings: int) -> Pixels:
        """The whole picture, grey and halved so many times."""
        return self._level_of((0, 0, self.pixels.shape[1], self.pixels.shape[0]), halvings)

    def cut(
        self,
        sight: Sight,
        mm_per_px: float,
        corner_px: tuple[int, int],
        size_px: tuple[int, int],
        longest_step_px: float = _LONGEST_STEP_PX,
    ) -> Pixels:
        """A grey canvas whose pixel (x, y) shows the place ((x, y) + `corner_px`) · `mm_per_px`."""
        step = mm_per_px / sight.distance_mm
        mapping = _homography(self._lens, sight.rotation, step, *corner_px, *size_px)
        halvings = max(0, math.ceil(math.log2(step * self._lens[0, 0] / sight.rotation[2, 2] / longest_step_px)))
        if self.camera.distortion:
            return self._cut_through_lens(mapping[:3], size_px, halvings)
        source = self._level_of((*mapping[3, :2].tolist(), *mapping[4, :2].tolist()), halvings)
        to_level = self._level_from_picture(halvings) @ mapping[:3]
        return np.asarray(cv2.warpPerspective(source, to_level, size_px, None, _WARP, cv2.BORDER_REPLICATE))

    def _cut_through_lens(self, ideal_from_canvas: Floats, size_px: tuple[int, int], halvings: int) -> Pixels:
        canvas_from_ray = np.linalg.solve(ideal_from_canvas, self._lens)
        lens = self._lens, np.array(self.camera.distortion)
        x, y = cv2.initUndistortRectifyMap(*lens, canvas_from_ray, np.eye(3), size_px, cv2.CV_32FC1)
        source = self._level_of((float(x.min()), float(y.min()), float(x.max()), float(y.max())), halvings)
        (scale, _, left), (_, _, top), _ = self._level_from_picture(halvings).tolist()
        x, y = x * scale + left, y * scale + top
        return np.asarray(cv2.remap(source, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))

    def _level_from_picture(self, halvings: int) -> Floats:
        scale, (left, top, _, _) = 0.5**halvings, self._region
        return np.array(((scale, 0, (0.5 - left) * scale - 0.5), (0, scale, (0.5 - top) * scale - 0.5), (0, 0, 1)))

    def _level_of(self, box_px: tuple[float, float, float, float], halvings: int) -> Pixels:
        height, width = self.pixels.shape[:2]
        left, top = min(max(box_px[0], 0), width - 1), min(max(box_px[1], 0), height - 1)
        right, bottom = min(max(box_px[2], left + 1), width), min(max(box_px[3], top + 1), height)
        region = self._region
        if left < region[0] or top < region[1] or right > region[2] or bottom > region[3]:
            # On a grid of the coarsest level's pixels, so that a still head gets the same pixels in every frame.
            margin, grid = _REGION_MARGIN * (right - left) + 2, 2 << halvings
            x, y = (int(max(start - margin, 0)) // grid * grid for start in (left, top))
            self._region = region = x, y, min(int(right + margin), width), min(int(bottom + margin), height)
            pixels = self.pixels[y : region[3], x : region[2]]
            self._levels = [pixels if pixels.ndim == 2 else np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY))]
        while len(self._levels) <= halvings:
            self._levels.append(halved(self._levels[-1]))
        return self._levels[halvings]


def contrast(grey: Pixels) -> tuple[float, float]:
    """The mean, and a deviation that is never zero."""
    mean, deviation = cv2.meanStdDev(grey)
    return float(mean[0, 0]), float(deviation[0, 0]) + 0.5
