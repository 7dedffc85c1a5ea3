"""The two small networks that give a local model its start."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from mv3dclm.fit.convnet import Network
from mv3dclm.fit.sight import Picture, Sight, contrast
from mv3dclm.geometry.arrays import Floats, Pixels, kernel
from mv3dclm.geometry.pose import product
from mv3dclm.geometry.scheme import Scheme
from mv3dclm.model.values import Layer

CROP_PX, CROP_MM_PER_PX = 64, 3.0
CROP_CORNER_PX = (-CROP_PX // 2, -CROP_PX // 2)
ANCHOR_WEIGHT = 0.1
"""The network's errors at neighbouring points are much the same error, so each point counts for a share of one."""
FACE_WIDTH_MM = 140.0
DETECTOR_STRIDE_PX = 8
DETECTED_WIDTHS_PX = (18.0, 40.0)
"""The faces that the detector finds in one pass: a little over an octave."""
_BLOCK_PX, _UNNOTICED_CHANGE = 4, 0.35  # The change is in units of the face's contrast.


@kernel
def standardised_crop(crop: Pixels) -> Floats:
    """By the contrast of its middle, where the face is."""
    mean, deviation = contrast(crop, 14)
    result = np.empty(crop.shape, np.float32)
    for y in range(crop.shape[0]):
        for x in range(crop.shape[1]):
            result[y, x] = (np.float32(crop[y, x]) - np.float32(mean)) * np.float32(1 / deviation)
    return result


def standardised_scene(grey: Pixels) -> Floats:
    """By the contrast around each pixel, because a face may be the dark corner of a bright picture."""
    pixels = grey.astype(np.float32)
    pixels -= cv2.blur(pixels, (17, 17))
    return np.asarray(pixels / (cv2.blur(np.abs(pixels), (17, 17)) + 1.5))


@dataclass(frozen=True, slots=True, eq=False)
class Guess:
    """What the start network sees, in the camera's frame."""

    face_logit: float
    rotation: Floats
    rays: Floats
    """(n, 3) to the points, with the jaw on the outline."""
    precisions: Floats
    """(n, 2) across and down the face, in 1/mm²: `ANCHOR_WEIGHT` over the square of the error that it expects."""
    sight: Sight
    crop: Floats
    """What it was shown through `sight`."""

    def still_holds(self, picture: Picture) -> bool:
        """Whether another picture looks so alike there that the network would answer within about a millimetre."""
        return _greatest_change(self.crop, _crop(picture, self.sight)) < _UNNOTICED_CHANGE


def _crop(picture: Picture, sight: Sight) -> Floats:
    return standardised_crop(picture.cut(sight, CROP_MM_PER_PX, CROP_CORNER_PX, (CROP_PX, CROP_PX)))


@kernel
def _greatest_change(before: Floats, now: Floats) -> float:
    """The greatest mean difference in a block of an eye's size. The outermost blocks show no face."""
    greatest = 0.0
    for top in range(_BLOCK_PX, CROP_PX - _BLOCK_PX, _BLOCK_PX):
        for left in range(_BLOCK_PX, CROP_PX - _BLOCK_PX, _BLOCK_PX):
            summed = np.float32(0)
            for y in range(_BLOCK_PX):
                for x in range(_BLOCK_PX):
                    summed += abs(now[top + y, left + x] - before[top + y, left + x])
            greatest = max(greatest, float(summed) / _BLOCK_PX**2)
    return greatest


@kernel
def _decoded(outputs: Floats) -> tuple[float, Floats, Floats, Floats]:
    """The logit, the rotation nearest to the two columns, the places and their precisions."""
    turn, count = np.empty((3, 3)), (len(outputs) - 7) // 4
    for column in range(2):
        length = math.sqrt(outputs[1 + column] ** 2 + outputs[3 + column] ** 2 + outputs[5 + column] ** 2) + 1e-9
        for row in range(3):
            turn[row, column] = outputs[1 + 2 * row + column] / length
    # The sum and the difference of two unit vectors are at right angles.
    cosine = turn[0, 0] * turn[0, 1] + turn[1, 0] * turn[1, 1] + turn[2, 0] * turn[2, 1]
    plus, minus = 0.5 / math.sqrt(abs(1 + cosine) + 1e-12), 0.5 / math.sqrt(abs(1 - cosine) + 1e-12)
    for row in range(3):
        both, apart = (turn[row, 0] + turn[row, 1]) * plus, (turn[row, 0] - turn[row, 1]) * minus
        turn[row, 0], turn[row, 1] = both + apart, both - apart
    for row in range(3):
        a, b = (row + 1) % 3, (row + 2) % 3
        turn[row, 2] = turn[a, 0] * turn[b, 1] - turn[b, 0] * turn[a, 1]
    places_mm, precisions = np.empty((count, 2)), np.empty((count, 2))
    for at in range(2 * count):
        places_mm[at // 2, at % 2] = outputs[7 + at]
        precisions[at // 2, at % 2] = ANCHOR_WEIGHT * math.exp(-2 * outputs[7 + 2 * count + at])
    return outputs[0], turn, places_mm, precisions


class StartNetwork:
    """Its outputs: the face's logit, two columns of the rotation, the places, and their errors' logarithms."""

    def __init__(self, layers: Sequence[Layer], scheme: Scheme) -> None:
        self._network, self._mirror = Network(layers), list(scheme.mirror)

    def look(self, picture: Picture, sight: Sight, *, both_ways: bool = False) -> Guess:
        """`both_ways` averages with a look at the mirror image, whose errors are partly others."""
        crop = _crop(picture, sight)
        outputs = self._network(crop)
        if both_ways and self._mirror:
            other = self._network(crop[:, ::-1])
            other[1:7] *= (1, -1, -1, 1, -1, 1)
            by_point = other[7:].reshape(2, -1, 2)
            by_point[:] = by_point[:, self._mirror]
            by_point[0, :, 0] = -by_point[0, :, 0] - CROP_MM_PER_PX  # The crop's middle is half a pixel off the axis.
            outputs = (outputs + other) / 2
        logit, turn, places_mm, precisions = _decoded(outputs)
        rotation, rays = product(sight.rotation, turn, False), sight.points_camera_mm(places_mm)
        return Guess(logit, rotation, rays, precisions, sight, crop)


@dataclass(frozen=True, slots=True)
class Candidate:
    """A place where the detector suspects a face."""

    logit: float
    centre_px: tuple[float, float]
    width_px: float
    roll_rad: float

    def sight(self, picture: Picture) -> Sight:
        ray = np.append(picture.camera.unproject(np.array([self.centre_px]))[0], 1)
        # A head off the axis is drawn larger: by 1/cos across the radius, and by 1/cos² along it.
        depth_mm = FACE_WIDTH_MM * picture.camera.focal_px[0] / self.width_px * math.sqrt(np.linalg.norm(ray))
        return Sight.at(depth_mm * ray, self.roll_rad)


class Detector:
    """Each cell gives a logit, the centre's offset in cells, the width's logarithm, and the roll's cos and sin."""

    def __init__(self, layers: Sequence[Layer]) -> None:
        self._network = Network(layers)

    def scan(
        self, grey: Pixels, least_logit: float, halvings: int = 0, corner_px: tuple[int, int] = (0, 0)
    ) -> list[Candidate]:
        """Search a picture that was halved so often, or its part with this corner. Candidates are in full pixels."""
        cells = self._network(standardised_scene(grey))
        logits = cells[..., 0].copy()
        is_peak = (logits > least_logit) & (logits >= cv2.dilate(logits, np.ones((3, 3), np.uint8)))
        candidates, zoom = [], 2**halvings
        for row, column in np.argwhere(is_peak).tolist():
            logit, across, down, log_width, cosine, sine = cells[row, column].tolist()
            x, y = (
                (start + cell * DETECTOR_STRIDE_PX + 0.5) * zoom - 0.5
                for start, cell in zip(corner_px, (column + across, row + down), strict=True)
            )
            width_px = zoom * DETECTED_WIDTHS_PX[0] * math.exp(min(max(log_width, -1), 2))
            candidates.append(Candidate(logit, (x, y), width_px, math.atan2(sine, cosine)))
        return candidates
