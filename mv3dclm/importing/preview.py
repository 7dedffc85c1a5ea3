"""A picture of an imported head with its numbered points."""

import math
from dataclasses import replace

import cv2
import numpy as np

from mv3dclm.geometry.arrays import Pixels
from mv3dclm.geometry.pose import rotation_about
from mv3dclm.heads.head import Head
from mv3dclm.importing.turntable import Turntable

_SIDE_PX = 512
_VIEWS = ((60, 300.0), (0, 200.0), (-60, 300.0))  # Yaw in degrees, and width in millimetres.
_RAKING_LAMP = (-0.3, -0.6, -0.75)
_MOST_NUMBERED = 120
_SUBPIXEL_BITS = 3
_GREEN, _WHITE, _BLACK = (40, 255, 60), (255, 255, 255), (0, 0, 0)


def preview(head: Head, is_bare: bool = False) -> Pixels:
    """The front, where every point shows, between two side views with the visible points.

    A bare scan shows its shape alone: a borrowed skin is laid on by the points, so it would agree with wrong ones too.
    """
    surfaces = tuple(replace(each, textures=()) if is_bare else each for each in head.surfaces)
    turntable = Turntable(head.vertices_mm, surfaces, head.colours, head.openness if is_bare else None)
    points_mm, lamp = head.landmarks.on(head.vertices_mm), _RAKING_LAMP if is_bare else None
    pictures = []
    for yaw_deg, width_mm in _VIEWS:
        centre_mm = np.array([0, -5.0, 40 if yaw_deg else 0])
        view = turntable.view(rotation_about(1, math.radians(yaw_deg)), _SIDE_PX, centre_mm, width_mm, lamp)
        points_px, visible = view.project(points_mm)
        for number in np.flatnonzero(visible | (yaw_deg == 0)):
            x, y = np.rint(points_px[number] * 2**_SUBPIXEL_BITS).astype(int).tolist()
            cv2.circle(view.picture, (x, y), 2 << _SUBPIXEL_BITS, _GREEN, -1, cv2.LINE_AA, _SUBPIXEL_BITS)
            if yaw_deg == 0 and len(points_px) <= _MOST_NUMBERED:
                for shift, colour in ((4, _BLACK), (3, _WHITE)):
                    at = (x >> _SUBPIXEL_BITS) + shift, (y >> _SUBPIXEL_BITS) + shift - 5
                    cv2.putText(view.picture, str(number), at, cv2.FONT_HERSHEY_SIMPLEX, 0.33, colour, 1, cv2.LINE_AA)
        pictures.append(view.picture)
    return np.hstack(pictures)
