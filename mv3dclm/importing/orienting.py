"""Finding the face on a mesh of any unit, position and orientation."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, product

import cv2
import numpy as np

from mv3dclm.fit import finding
from mv3dclm.fit.fitter import Fitter
from mv3dclm.fit.networks import Candidate
from mv3dclm.fit.sight import Picture
from mv3dclm.geometry.pose import rotation_towards
from mv3dclm.importing.placing import Placement, fit_average_face
from mv3dclm.importing.scan import Scan, extent
from mv3dclm.importing.sighting import Sighting, sight_ahead, sighting
from mv3dclm.importing.tidying import thinned
from mv3dclm.importing.turntable import Turntable, View

# The sides and the corners of a cube. No direction is over 37° from all of them.
_DIRECTIONS = [each for each in product((0.0, 1.0, -1.0), repeat=3) if sum(map(abs, each)) in {1, 3}]
_ROLLS_DEG = range(0, 360, 60)
_SIDES_PX = (128, 384)  # The first suits a head or a bust, and the second a whole body.
_MOST_CANDIDATES = 16
_CLOSE_PX, _CLOSE_MM = 128, 240.0
_CLEAR_GAP_MM, WIDEST_GAP_MM = 3.5, 5.0


def find_face(fitter: Fitter, scan: Scan) -> Placement | None:
    """About where the face is, at the average size. None if nothing both looks like a face and has its relief."""
    best, (_, width) = None, extent(scan.vertices)
    for side_px in _SIDES_PX:
        turntable = Turntable.of(thinned(scan, width / side_px))
        views = [turntable.view(rotation_towards(*direction).T, side_px) for direction in _DIRECTIONS]
        suspects = [*((candidate, view) for candidate in _candidates(fitter, view)) for view in views]
        for candidate, view in islice(sorted(suspects, key=lambda each: -each[0].logit), _MOST_CANDIDATES):
            seen = _face_to_face(
                fitter, turntable, sighting(fitter, view, candidate.sight(Picture(view.picture, view.camera)))
            )
            if seen and seen.relief_gap_mm < (best.relief_gap_mm if best else WIDEST_GAP_MM):
                best = seen
                if seen.relief_gap_mm < _CLEAR_GAP_MM:
                    break
        if best:
            return _placement(best)
    return None


def _candidates(fitter: Fitter, view: View) -> Iterator[Candidate]:
    """The detector knows only faces that are about upright, so the picture is turned for it."""
    side_px = len(view.picture)
    every_tile = [*finding.tiles(side_px, side_px, halvings) for halvings in finding.levels(side_px, side_px, 1)]
    for roll_deg in _ROLLS_DEG:
        turn = cv2.getRotationMatrix2D(view.camera.centre_px, roll_deg, 1)
        turned: np.ndarray = cv2.warpAffine(view.picture, turn, (side_px, side_px), borderMode=cv2.BORDER_REPLICATE)
        for each in (*finding.scan(fitter.detector, turned, tile) for tile in every_tile):
            x, y = (cv2.invertAffineTransform(turn) @ (*each.centre_px, 1)).tolist()
            yield replace(each, centre_px=(x, y), roll_rad=each.roll_rad + math.radians(roll_deg))


def _face_to_face(fitter: Fitter, turntable: Turntable, seen: Sighting | None) -> Sighting | None:
    """Look twice more, each time from straight ahead of what was last seen."""
    for _ in range(2):
        if seen is None:
            break
        place = _placement(seen)
        view = turntable.view(place.head_from_scan, _CLOSE_PX, place.origin, _CLOSE_MM / place.unit_mm)
        seen = sighting(fitter, view, sight_ahead(view, _CLOSE_MM))
    return seen


def _placement(seen: Sighting) -> Placement:
    return fit_average_face(seen.points, list(range(len(seen.points))))
