"""Finding faces in a picture: the detector proposes at each size, and the fit decides."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from mv3dclm.fit.clm import Effort
from mv3dclm.fit.fitter import Estimate, Fitter
from mv3dclm.fit.networks import DETECTED_WIDTHS_PX, FACE_WIDTH_MM, Candidate, Detector
from mv3dclm.fit.sight import Picture, halved
from mv3dclm.geometry.arrays import Pixels
from mv3dclm.geometry.camera import Camera
from mv3dclm.geometry.pose import Pose

DEFAULT_THRESHOLD = 0.5
LEAST_LOGIT = 0.0
_SURE_ODDS = 9.0  # Times the odds of the threshold, so 0.9 for 0.5.
_SMALLEST_LEVEL_PX = 16
_SMALL_PICTURE_PX = 250
_MOST_MISSES = 12
_STILL_TILE_PX, _TILE_OVERLAP_PX = 512, 24


class Disc(NamedTuple):
    """A head's place in the picture."""

    centre_px: tuple[float, float]
    width_px: float


class Tile(NamedTuple):
    """A part of the picture after so many halvings, in the pixels of that level."""

    halvings: int
    left_px: int
    top_px: int
    width_px: int
    height_px: int

    @property
    def box_px(self) -> tuple[int, int, int, int]:
        """Left, top, right and bottom in the picture itself."""
        halvings, left, top, width, height = self
        return left << halvings, top << halvings, left + width << halvings, top + height << halvings


def level_of(face_px: float) -> int:
    """The number of halvings after which the detector sees a face of this width."""
    return max(0, math.floor(math.log2(face_px / DETECTED_WIDTHS_PX[0])))


def levels(width_px: int, height_px: int, min_face_px: float | None = None) -> range:
    """The numbers of halvings at which to scan. By default faces are sought from 36 px, in small pictures from 18."""
    first = int(max(width_px, height_px) > _SMALL_PICTURE_PX) if min_face_px is None else level_of(min_face_px)
    return range(first, math.floor(math.log2(min(width_px, height_px) / _SMALLEST_LEVEL_PX)) + 1)


def tiles(width_px: int, height_px: int, halvings: int, longest_px: int = _STILL_TILE_PX) -> list[Tile]:
    """Overlapping tiles of one size that cover a level. The detector needs far more memory than its input does."""

    def spans(side_px: int) -> list[tuple[int, int]]:
        count = max(1, math.ceil((side_px - _TILE_OVERLAP_PX) / (longest_px - _TILE_OVERLAP_PX)))
        length_px = math.ceil((side_px - _TILE_OVERLAP_PX) / count) + _TILE_OVERLAP_PX
        return [(round(index * (side_px - length_px) / max(count - 1, 1)), length_px) for index in range(count)]

    columns, rows = spans(width_px >> halvings), spans(height_px >> halvings)
    return [Tile(halvings, left, top, width, height) for top, height in rows for left, width in columns]


def scan(detector: Detector, pixels: Pixels, tile: Tile, least_logit: float = LEAST_LOGIT) -> list[Candidate]:
    """Search one tile of grey or RGB pixels, at a cost that follows the tile's size and not the picture's."""
    left, top, right, bottom = tile.box_px
    part: np.ndarray = pixels[top:bottom, left:right]
    if tile.halvings > 1:  # With the halving below, each pixel is the mean of 16.
        part = cv2.resize(part, (2 * tile.width_px, 2 * tile.height_px))
    grey: np.ndarray = part if part.ndim == 2 else np.asarray(cv2.cvtColor(part, cv2.COLOR_RGB2GRAY))
    corner_px = tile.left_px, tile.top_px
    return detector.scan(halved(grey) if tile.halvings else grey, least_logit, tile.halvings, corner_px)


def disc_px(pose: Pose, camera: Camera) -> Disc:
    x, y = camera.project(pose.translation_mm[None])[0].tolist()
    return Disc((x, y), FACE_WIDTH_MM * camera.focal_px[0] / float(pose.translation_mm[2]))


def overlap(first: Disc | Candidate, second: Disc) -> bool:
    """Whether the two are too near to be two faces."""
    return math.dist(first.centre_px, second.centre_px) < 0.45 * max(first.width_px, second.width_px)


def is_sure(estimate: Estimate, threshold: float, odds: float = _SURE_ODDS) -> bool:
    """Where a search tries very many places, some that are no face pass the threshold by chance."""
    return estimate.confidence * (1 - threshold) >= odds * threshold * (1 - estimate.confidence)


def confirm(
    fitter: Fitter,
    picture: Picture,
    candidates: Iterable[Candidate],
    threshold: float = DEFAULT_THRESHOLD,
    known: Sequence[Disc] = (),
    effort: Effort = Effort.THOROUGH,
    most_misses: int = _MOST_MISSES,
) -> list[Estimate]:
    """Fit the candidates that are not `known` heads, the likeliest first, until so many in a row are no face."""
    taken, found, misses = list(known), list[Estimate](), 0
    for candidate in sorted(candidates, key=lambda each: -each.logit):
        if any(overlap(candidate, disc) for disc in taken):
            continue
        estimate = fitter.start(picture, candidate.sight(picture), effort)
        if estimate is None or estimate.confidence < threshold:
            if (misses := misses + 1) >= most_misses:
                break
        elif not any(overlap(disc_px(estimate.fit.pose, picture.camera), disc) for disc in taken):
            found, misses = joined(found, estimate, picture.camera), 0
            if is_sure(estimate, threshold):  # A doubtful fit may be to a part of a face that is yet to be tried.
                taken.append(disc_px(estimate.fit.pose, picture.camera))
    return found


def joined(found: list[Estimate], new: Estimate, camera: Camera) -> list[Estimate]:
    """Of fits to one place, the most confident stays."""
    disc = disc_px(new.fit.pose, camera)
    rivals = [each for each in found if overlap(disc_px(each.fit.pose, camera), disc)]
    if any(each.confidence >= new.confidence for each in rivals):
        return found
    return [each for each in found if each not in rivals] + [new]
