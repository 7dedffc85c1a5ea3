"""Searching a video for faces a little in each frame, because one whole search costs as much as many frames."""

import math

import numpy as np

from mv3dclm.fit.finding import Tile, levels, scan, tiles
from mv3dclm.fit.networks import DETECTED_WIDTHS_PX, Candidate, Detector
from mv3dclm.geometry.arrays import Pixels
from mv3dclm.tracking.changes import Changes

_TILE_PX = 200
_CALL_PX = 2500  # What a call of the detector costs beside its pixels, in pixels.
_FAIRNESS = 0.7  # At 1 all levels get equal time, and at 0 all tiles do.
_MOTION_GAIN = 60.0  # For a tile in which as much moves as one of its level's faces would cover.


class Search:
    """Tiles take turns by urgency, which grows faster for large faces and where the picture moves."""

    def __init__(self, detector: Detector, width_px: int, height_px: int, min_face_px: float | None) -> None:
        self._detector = detector
        self.levels = levels(width_px, height_px, min_face_px)
        self._tiles = {halvings: tiles(width_px, height_px, halvings, _TILE_PX) for halvings in self.levels}
        # The levels that fit in one tile are searched together.
        coarse = [level[0] for level in self._tiles.values() if len(level) == 1]
        self._turns = [coarse] * bool(coarse) + [*([tile] for tile in level) for level in self._split_levels()]
        self._boxes_px = np.array([turn[0].box_px for turn in self._turns], np.intp).reshape(-1, 4)
        self._rates = np.array([len(self._tiles[turn[0].halvings]) ** -_FAIRNESS for turn in self._turns])
        self._face_areas_px = np.array([math.prod(DETECTED_WIDTHS_PX) * 4 ** turn[0].halvings for turn in self._turns])
        self._urgencies = np.zeros(len(self._turns))
        self._credit_px = 0.0

    def _split_levels(self) -> list[list[Tile]]:
        return [level for level in self._tiles.values() if len(level) > 1]

    def level(self, pixels: Pixels, halvings: int) -> list[Candidate]:
        """Search a whole level now."""
        return [*scan(self._detector, pixels, tile) for tile in self._tiles[halvings]]

    def step(self, pixels: Pixels, budget_px: float, changes: Changes | None) -> list[Candidate]:
        """Search so many of the detector's pixels a frame on average. Without `changes`, motion is ignored."""
        if not self._turns:
            return []
        moved = 0 if changes is None else np.minimum(changes.moved_areas_px(self._boxes_px) / self._face_areas_px, 1)
        self._urgencies += self._rates * (1 + _MOTION_GAIN * moved)
        self._credit_px = min(self._credit_px + budget_px, budget_px)
        if self._credit_px <= 0:
            return []
        turn = int(self._urgencies.argmax())
        self._urgencies[turn] = 0
        self._credit_px -= sum(tile.width_px * tile.height_px + _CALL_PX for tile in self._turns[turn])
        return [*scan(self._detector, pixels, tile) for tile in self._turns[turn]]
