"""Drawing fitted faces on a picture."""

from collections.abc import Iterable
from itertools import pairwise

import cv2
import numpy as np

from mv3dclm.geometry.arrays import Floats, Pixels
from mv3dclm.geometry.camera import Camera
from mv3dclm.geometry.face import Face
from mv3dclm.geometry.scheme import Scheme
from mv3dclm.geometry.views import VIEWS_DEG

type Colour = tuple[int, int, int]

VISIBLE_COLOUR = (70, 255, 200)
HIDDEN_COLOUR = (240, 30, 240)
AXIS_COLOURS = ((255, 50, 50), (40, 200, 40), (60, 110, 255))
_LINE_COLOUR = (235, 235, 235)
_AXES_HEAD_MM = 60.0 * np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, -1]])
_FRACTION_BITS = 4
_FAR_PX = 1e6  # Keeps fixed-point coordinates within 32 bits.
FONT = cv2.FontFace("sans")


def draw_faces(rgb: Pixels, faces: Iterable[Face], scheme: Scheme, camera: Camera) -> None:
    """Draw on (h, w, 3) pixels in place.

    Visible points are green dots joined by lines, and hidden ones magenta rings. The axes start at the head's origin:
    red is the head's x (to the subject's left), green its y (to the chin), and blue points out of the face.
    """
    for face in faces:
        size_px = float(np.ptp(face.points, axis=0).max())
        if size_px < _FAR_PX:  # False for NaN too.
            _draw_points(rgb, face, scheme, size_px)
            _draw_axes(rgb, face, camera, size_px)
            _draw_label(rgb, face, size_px)


def _fixed(values_px: Floats) -> np.ndarray:
    return np.rint(np.nan_to_num(values_px).clip(-_FAR_PX, _FAR_PX) * 2**_FRACTION_BITS).astype(np.int32)


def _draw_points(rgb: Pixels, face: Face, scheme: Scheme, size_px: float) -> None:
    points, stroke_px = _fixed(face.points), max(1, round(size_px / 300))
    pairs = (pair for line in scheme.lines for pair in pairwise(line))
    segments = [points[[start, end]] for start, end in pairs if face.visible[start] and face.visible[end]]
    cv2.polylines(rgb, segments, False, _LINE_COLOUR, stroke_px, cv2.LINE_AA, _FRACTION_BITS)
    radius = round(max(0.8, size_px / 110) * 2**_FRACTION_BITS)
    for centre in points[~face.visible].tolist():
        cv2.circle(rgb, centre, radius, HIDDEN_COLOUR, stroke_px, cv2.LINE_AA, _FRACTION_BITS)
    for centre in points[face.visible].tolist():
        cv2.circle(rgb, centre, radius, VISIBLE_COLOUR, cv2.FILLED, cv2.LINE_AA, _FRACTION_BITS)


def _draw_axes(rgb: Pixels, face: Face, camera: Camera, size_px: float) -> None:
    ends_mm = face.pose.apply(_AXES_HEAD_MM)
    if not (ends_mm[:, 2] > 0).all():
        return
    origin, *tips = _fixed(camera.project(ends_mm)).tolist()
    stroke_px = max(1, round(size_px / 110))
    for axis in np.argsort(-ends_mm[1:, 2]):  # The nearest last, so that it lies on top.
        cv2.line(rgb, origin, tips[axis], AXIS_COLOURS[axis], stroke_px, cv2.LINE_AA, _FRACTION_BITS)


def _draw_label(rgb: Pixels, face: Face, size_px: float) -> None:
    yaw_deg, pitch_deg = VIEWS_DEG[face.view]
    text = f"id {face.id}   {face.confidence:.2f}   view {yaw_deg}°, {pitch_deg}°"
    font_px = round(min(max(size_px / 12, 10), 64))
    _, _, text_px, _ = cv2.getTextSize((0, 0), text, (0, 0), FONT, font_px)
    margin_px = font_px // 3
    width_px, height_px = text_px + 2 * margin_px, font_px + margin_px
    (left_px, top_px), right_px = face.points.min(axis=0), face.points[:, 0].max()
    left = max(0, min(round((left_px + right_px - width_px) / 2), rgb.shape[1] - width_px))
    top = max(0, min(round(top_px - size_px / 5 - height_px), rgb.shape[0] - height_px))
    rgb[top : top + height_px, left : left + width_px] //= 3
    cv2.putText(rgb, text, (left + margin_px, top + font_px), (255, 255, 255), FONT, font_px)
