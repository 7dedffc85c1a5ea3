"""Openings and heights of the features of an iBUG 68 face, in the head's own frame and so free of pose."""

import numpy as np

from mv3dclm.geometry.arrays import Floats
from mv3dclm.geometry.face import Face

_ACROSS, _DOWN = 0, 1
# Each is an axis, and the points from whose mean to whose mean it is taken. Right and left are the subject's.
_MEASURES = {
    "right_eye_open_mm": (_DOWN, [37, 38], [40, 41]),
    "left_eye_open_mm": (_DOWN, [43, 44], [46, 47]),
    "mouth_open_mm": (_DOWN, [61, 62, 63], [65, 66, 67]),
    "mouth_width_mm": (_ACROSS, [48], [54]),
    # To the eye's corners, which stay put in a blink.
    "right_brow_height_mm": (_DOWN, [18, 19, 20], [36, 39]),
    "left_brow_height_mm": (_DOWN, [23, 24, 25], [42, 45]),
}
MEASURE_NAMES = tuple(_MEASURES)


def _weights() -> Floats:
    weights = np.zeros((len(_MEASURES), 68, 3))
    for row, (axis, start, end) in zip(weights, _MEASURES.values(), strict=True):
        row[start, axis], row[end, axis] = -1 / len(start), 1 / len(end)
    return weights.reshape(len(_MEASURES), -1)


_WEIGHTS = _weights()


def measures_mm(face: Face) -> Floats:
    """The values of `MEASURE_NAMES`. Lids or lips that the fit has crossed count as closed."""
    points_head_mm = (face.points_3d - face.pose.translation_mm) @ face.pose.rotation
    return np.maximum(_WEIGHTS @ points_head_mm.ravel(), 0)
