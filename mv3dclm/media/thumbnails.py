"""A sheet with one picture of each tracked face, to tell which id is whom."""

import math
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from mv3dclm.geometry.arrays import Pixels
from mv3dclm.geometry.face import Face
from mv3dclm.geometry.views import view_angles
from mv3dclm.media.overlay import FONT
from mv3dclm.media.pictures import write_picture

_SIDE_PX, _LABEL_PX, _COLUMNS = 128, 22, 8
_MOST_IDS = 1000
_LEAST_GAIN = 0.02


class Thumbnails:
    """Keeps the surest and most frontal sight of each id."""

    def __init__(self) -> None:
        self._best: dict[int, tuple[float, Pixels]] = {}

    def add(self, grey: Pixels, faces: Iterable[Face]) -> None:
        for face in faces:
            yaw_deg, pitch_deg, _ = view_angles(face.pose)
            worth = face.confidence - math.hypot(yaw_deg, pitch_deg) / 90
            if face.id in self._best:
                is_wanted = worth > self._best[face.id][0] + _LEAST_GAIN
            else:
                is_wanted = len(self._best) < _MOST_IDS
            if is_wanted:
                low, high = face.points.min(axis=0), face.points.max(axis=0)
                side_px = max(1, round(1.7 * (high - low).max()))
                centre_px = ((low + high) / 2 - (0, 0.08 * side_px)).clip(0, np.array(grey.shape[::-1]) - 1)
                crop = cv2.getRectSubPix(grey, (side_px, side_px), centre_px.tolist())
                self._best[face.id] = worth, np.asarray(cv2.resize(crop, (_SIDE_PX,) * 2, None, 0, 0, cv2.INTER_AREA))

    def save(self, path: Path) -> None:
        """With no face, the sheet is one empty cell, so that none from an earlier run stays."""
        count, height_px = max(len(self._best), 1), _SIDE_PX + _LABEL_PX
        sheet = np.zeros((math.ceil(count / _COLUMNS) * height_px, min(count, _COLUMNS) * _SIDE_PX), np.uint8)
        for place, (id_, (_, picture)) in enumerate(sorted(self._best.items())):
            top, left = place // _COLUMNS * height_px, place % _COLUMNS * _SIDE_PX
            sheet[top : top + _SIDE_PX, left : left + _SIDE_PX] = picture
            cv2.putText(sheet, f"id {id_}", (left + 6, top + height_px - 5), (255, 255, 255), FONT, 16)
        write_picture(path, sheet)
