"""The two small networks that give a local model its start."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from mv3dclm.fit.convnet import Network
from mv3dclm.fit.sight import Picture, Sight, contrast
from mv3dclm.geometry.arrays import Floats, Pixels
from mv3dclm.geometry.scheme import Scheme
from mv3dclm.model.values import Layer

CROP_PX, CROP_MM_PER_PX = 64, 3.0
CROP_CORNER_PX = (-CROP_PX // 2, -CROP_PX // 2)
FACE_WIDTH_MM = 140.0
DETECTOR_STRIDE_PX = 8
DETECTED_WIDTHS_PX = (18.0, 40.0)
"""The faces that the detector finds in one pass: a little over an octave."""


def standardised_crop(crop: Pixels) -> Floats:
    """By the contrast of its middle, where the face is."""
    mean, deviation = contrast(crop[14:-14, 14:-14])
    return np.asarray(cv2.addWeighted(crop, 1 / deviation, crop, 0, -mean / deviation, dtype=cv2.CV_32F))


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
    """(n, 2) across and down the face, in 1/mm²: one over the square of the error that the network expects."""


def _nearest_rotation(columns: list[float]) -> Floats:
    """From about its first two columns, row by row."""
    a, d, b, e, c, f = columns
    length, other = math.hypot(a, b, c) + 1e-9, math.hypot(d, e, f) + 1e-9
    a, b, c, d, e, f = a / length, b / length, c / length, d / other, e / other, f / other
    # The sum and the difference of two unit vectors are at right angles.
    plus, minus = (math.sqrt(2) * math.hypot(a + s * d, b + s * e, c + s * f) + 1e-9 for s in (1, -1))
    same, opposite = 1 / plus + 1 / minus, 1 / plus - 1 / minus
    a, b, c, d, e, f = (same * x + opposite * y for x, y in ((a, d), (b, e), (c, f), (d, a), (e, b), (f, c)))
    return np.array(((a, d, b * f - c * e), (b, e, c * d - a * f), (c, f, a * e - b * d)))


class StartNetwork:
    """Its outputs: the face's logit, two columns of the rotation, the places, and their errors' logarithms."""

    def __init__(self, layers: Sequence[Layer], scheme: Scheme) -> None:
        self._network, self._mirror = Network(layers), list(scheme.mirror)

    def look(self, picture: Picture, sight: Sight, *, both_ways: bool = False) -> Guess:
        """`both_ways` averages with a look at the mirror image, whose errors are partly others."""
        crop = standardised_crop(picture.cut(sight, CROP_MM_PER_PX, CROP_CORNER_PX, (CROP_PX, CROP_PX)))
        outputs = self._network(crop).astype(float)
        if both_ways and self._mirror:
            other = self._network(crop[:, ::-1])
            other[1:7] *= (1, -1, -1, 1, -1, 1)
            by_point = other[7:].reshape(2, -1, 2)
            by_point[:] = by_point[:, self._mirror]
            by_point[0, :, 0] = -by_point[0, :, 0] - CROP_MM_PER_PX  # The crop's middle is half a pixel off the axis.
            outputs = (outputs + other) / 2
        places_mm, log_errors = outputs[7:].reshape(2, -1, 2)
        logit, *columns = outputs[:7].tolist()
        rotation = sight.rotation @ _nearest_rotation(columns)
        return Guess(logit, rotation, sight.points_camera_mm(places_mm), np.exp(-2 * log_errors))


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
