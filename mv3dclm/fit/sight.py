"""Looking straight at a head, and cutting upright canvases of it out of a picture.

A sight is a camera turned to face the head and rolled with it. Places in it are millimetres on the plane that lies
across its axis at the head's distance, so that they depend neither on the lens nor on the place in the frame.
"""

import math
from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np

from mv3dclm.geometry.arrays import Bools, Floats, Pixels, kernel
from mv3dclm.geometry.camera import Camera
from mv3dclm.geometry.pose import Pose, product, rotation_from_vector, rotation_towards
from mv3dclm.geometry.shape import Fit

_LONGEST_STEP_PX = 1.5  # Bilinear sampling aliases beyond this, so the picture is halved first.
_REGION_MARGIN = 0.1
_WARP = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP

type _Box = tuple[float, float, float, float]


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
        return cls(*_facing(pose.rotation, pose.translation_mm))

    def seen(self, fit: Fit) -> Fit:
        """The fit in the sight's frame."""
        return Fit(Pose(*_turned(self.rotation, fit.pose.rotation, fit.pose.translation_mm, True)), fit.shape)

    def in_camera(self, seen: Fit) -> Fit:
        return Fit(Pose(*_turned(self.rotation, seen.pose.rotation, seen.pose.translation_mm, False)), seen.shape)

    def places_mm(self, points_camera: Floats) -> Floats:
        """Where (n, 3) points, or rays, cross the plane."""
        return _places_mm(self.rotation, self.distance_mm, points_camera)

    def points_camera_mm(self, places_mm: Floats) -> Floats:
        return _points_mm(self.rotation, self.distance_mm, places_mm)


@kernel
def _facing(rotation: Floats, translation_mm: Floats) -> tuple[Floats, float]:
    x, y, z = translation_mm[0], translation_mm[1], translation_mm[2]
    ray = rotation_towards(x, y, z)
    seen = product(ray, rotation, True)
    roll = rotation_from_vector(0.0, 0.0, math.atan2(-seen[0, 1], seen[1, 1]))
    return product(ray, roll, False), math.sqrt(x * x + y * y + z * z)


@kernel
def _turned(turn: Floats, rotation: Floats, translation_mm: Floats, is_inverse: bool) -> tuple[Floats, Floats]:
    turned_mm = np.zeros(3)
    for row in range(3):
        for inner in range(3):
            turned_mm[row] += (turn[inner, row] if is_inverse else turn[row, inner]) * translation_mm[inner]
    return product(turn, rotation, is_inverse), turned_mm


@kernel
def _places_mm(r: Floats, distance_mm: float, points: Floats) -> Floats:
    places_mm = np.empty((len(points), 2))
    for point in range(len(points)):
        x, y, z = points[point, 0], points[point, 1], points[point, 2]
        zoom = distance_mm / (x * r[0, 2] + y * r[1, 2] + z * r[2, 2])
        for axis in range(2):
            places_mm[point, axis] = zoom * (x * r[0, axis] + y * r[1, axis] + z * r[2, axis])
    return places_mm


@kernel
def _points_mm(r: Floats, distance_mm: float, places_mm: Floats) -> Floats:
    points_mm = np.empty((len(places_mm), 3))
    for point in range(len(places_mm)):
        x, y = places_mm[point, 0], places_mm[point, 1]
        for axis in range(3):
            points_mm[point, axis] = r[axis, 0] * x + r[axis, 1] * y + r[axis, 2] * distance_mm
    return points_mm


@kernel
def _homography(
    lens: _Box, rotation: Floats, step: float, left: int, top: int, width: int, height: int
) -> tuple[Floats, _Box, float]:
    """The picture's pixels from the canvas's, the box that they reach, and their step. `lens` is fx, fy, cx, cy."""
    result = np.empty((3, 3))
    for column in range(3):
        scale = step if column < 2 else 1.0
        result[2, column] = rotation[2, column] * scale
        for row in range(2):
            result[row, column] = (lens[row] * rotation[row, column] + lens[2 + row] * rotation[2, column]) * scale
    for row in range(3):
        result[row, 2] += result[row, 0] * left + result[row, 1] * top
    box = math.inf, math.inf, -math.inf, -math.inf
    for corner in range(4):
        across, down = corner % 2 * width, corner // 2 * height
        depth = max(result[2, 0] * across + result[2, 1] * down + result[2, 2], 1e-3)
        x = (result[0, 0] * across + result[0, 1] * down + result[0, 2]) / depth
        y = (result[1, 0] * across + result[1, 1] * down + result[1, 2]) / depth
        box = min(box[0], x), min(box[1], y), max(box[2], x), max(box[3], y)
    return result, box, step * lens[0] / rotation[2, 2]


@kernel
def _are_inside(points_px: Floats, height: int, width: int) -> Bools:
    inside = np.empty(len(points_px), np.bool_)
    for point in range(len(points_px)):
        inside[point] = 0 <= points_px[point, 0] <= width - 1 and 0 <= points_px[point, 1] <= height - 1
    return inside


def halved(grey: Pixels) -> Pixels:
    """Each pixel is the mean of four. An odd last row or column is dropped."""
    height, width = max(grey.shape[0] // 2, 1), max(grey.shape[1] // 2, 1)
    return np.asarray(cv2.resize(grey[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA))


class Picture:
    """Grey or RGB pixels with their camera. Only the region around a head is ever made grey and shrunk."""

    def __init__(self, pixels: Pixels, camera: Camera) -> None:
        self.pixels, self.camera = pixels, camera
        self._lens: tuple[Any, ...] = tuple(map(float, camera.focal_px + camera.centre_px))
        self._region = (0, 0, 0, 0)
        self._levels: list[Pixels] = []

    def shows(self, points_camera_mm: Floats) -> Bools:
        return _are_inside(self.camera.project(points_camera_mm), *self.pixels.shape[:2])

    def cut(
        self,
        sight: Sight,
        mm_per_px: float,
        corner_px: tuple[int, int],
        size_px: tuple[int, int],
        longest_step_px: float = _LONGEST_STEP_PX,
    ) -> Pixels:
        """A grey canvas whose pixel (x, y) shows the place ((x, y) + `corner_px`) · `mm_per_px`."""
        canvas = sight.rotation, mm_per_px / sight.distance_mm, *corner_px, *size_px
        mapping, box_px, step_px = _homography(self._lens, *canvas)
        halvings = max(0, math.ceil(math.log2(step_px / longest_step_px)))
        if self.camera.distortion:
            return self._cut_through_lens(mapping, size_px, halvings)
        source, scale = self._level_of(box_px, halvings), 0.5**halvings
        focal_x, focal_y, centre_x, centre_y = self._lens
        mapping = _homography((focal_x * scale, focal_y * scale, *self._on_level(centre_x, centre_y, scale)), *canvas)[
            0
        ]
        return np.asarray(cv2.warpPerspective(source, mapping, size_px, None, _WARP, cv2.BORDER_REPLICATE))

    def _cut_through_lens(self, ideal_from_canvas: Floats, size_px: tuple[int, int], halvings: int) -> Pixels:
        lens = self.camera.as_matrix(), np.array(self.camera.distortion)
        canvas_from_ray = np.linalg.solve(ideal_from_canvas, lens[0])
        x, y = cv2.initUndistortRectifyMap(*lens, canvas_from_ray, np.eye(3), size_px, cv2.CV_32FC1)
        source = self._level_of((float(x.min()), float(y.min()), float(x.max()), float(y.max())), halvings)
        x, y = self._on_level(x, y, 0.5**halvings)
        return np.asarray(cv2.remap(source, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))

    def _on_level(self, x_px: Any, y_px: Any, scale: float) -> tuple[Any, Any]:
        return (x_px + 0.5 - self._region[0]) * scale - 0.5, (y_px + 0.5 - self._region[1]) * scale - 0.5

    def _level_of(self, box_px: _Box, halvings: int) -> Pixels:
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


@kernel
def contrast(grey: Pixels, margin_px: int) -> tuple[float, float]:
    """The mean within a margin, and a deviation that is never zero."""
    first = second = np.int64(0)
    count = 0
    for y in range(margin_px, grey.shape[0] - margin_px):
        row = grey[y, margin_px : grey.shape[1] - margin_px]
        for x in range(len(row)):
            first, second = first + np.int32(row[x]), second + np.int32(row[x]) * np.int32(row[x])
        count += len(row)
    return first / count, math.sqrt(max(second / count - (first / count) ** 2, 0.0)) + 0.5
