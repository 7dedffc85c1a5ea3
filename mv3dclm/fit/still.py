"""Finding every face in a still, which has no next frame in which to try again."""

import math
from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from mv3dclm.fit.finding import DEFAULT_THRESHOLD, LEAST_LOGIT, confirm, disc_px, is_sure, joined, levels, scan, tiles
from mv3dclm.fit.fitter import Estimate, Fitter
from mv3dclm.fit.networks import Candidate, Detector
from mv3dclm.fit.sight import Picture, Sight
from mv3dclm.geometry.arrays import Pixels

_FAINTEST_LOGIT = -1.5
_LONGEST_RESCAN_PX = 200
_MOST_RETRIED = 8
_FAINTEST_CONFIDENCE = 0.1
_BEYOND_DOUBT_ODDS, _FURTHER_ODDS = 30.0, 4.0  # Times the odds of the threshold.
_ZOOMS = (1.0, 1.3, 1 / 1.3)


def find_faces(
    fitter: Fitter, picture: Picture, threshold: float = DEFAULT_THRESHOLD, min_face_px: float | None = None
) -> list[Estimate]:
    scanned = levels(picture.pixels.shape[1], picture.pixels.shape[0], min_face_px)
    candidates = _candidates(fitter.detector, picture.pixels, scanned)
    found = confirm(fitter, picture, (each for each in candidates if each.logit > LEAST_LOGIT), threshold)
    if not any(is_sure(each, threshold, _BEYOND_DOUBT_ODDS) for each in found):
        # Whoever gives a still expects a face in it, so a hard one is worth several times the work.
        candidates += _between_levels(fitter.detector, picture.pixels, scanned)
        for each in _retried(fitter, picture, candidates):
            if is_sure(each, threshold, _FURTHER_ODDS):
                found = joined(found, each, picture.camera)
    # Ears, hair and jewellery give doubtful fits around every head.
    found = [each for each in found if is_sure(each, threshold, _FURTHER_ODDS)] or found
    return [each for each in found if disc_px(each.fit.pose, picture.camera).width_px >= (min_face_px or 0)]


def _candidates(detector: Detector, pixels: Pixels, scanned: range) -> list[Candidate]:
    every_tile = [*tiles(pixels.shape[1], pixels.shape[0], halvings) for halvings in scanned]
    return [*scan(detector, pixels, tile, _FAINTEST_LOGIT) for tile in every_tile]


def _between_levels(detector: Detector, pixels: Pixels, scanned: range) -> Iterator[Candidate]:
    """Large faces, seen half an octave from the sizes at which the detector saw them before."""
    zoom = max(2 ** (scanned.start + 0.5), 2 ** (math.ceil(math.log2(max(pixels.shape) / _LONGEST_RESCAN_PX)) + 0.5))
    if min(pixels.shape[:2]) < zoom:
        return
    small: np.ndarray = cv2.resize(pixels, None, fx=1 / zoom, fy=1 / zoom, interpolation=cv2.INTER_AREA)
    for each in _candidates(detector, small, levels(small.shape[1], small.shape[0])):
        x, y = ((at + 0.5) * zoom - 0.5 for at in each.centre_px)
        yield replace(each, centre_px=(x, y), width_px=each.width_px * zoom)


def _retried(fitter: Fitter, picture: Picture, candidates: list[Candidate]) -> Iterator[Estimate]:
    """The likeliest candidates' fits, and for each that is not hopeless, new fits from where it ended."""
    for candidate in sorted(candidates, key=lambda each: -each.logit)[:_MOST_RETRIED]:
        first = fitter.start(picture, candidate.sight(picture))
        if first and first.confidence > _FAINTEST_CONFIDENCE:
            ended = Sight.of(first.fit.pose)
            again = (fitter.start(picture, replace(ended, distance_mm=ended.distance_mm * zoom)) for zoom in _ZOOMS)
            yield from filter(None, (first, *again))
