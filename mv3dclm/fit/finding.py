"""Finding every face in a picture: the detector proposes at each size, and the fit decides."""

import math
from collections.abc import Iterable, Sequence

from mv3dclm.fit.clm import Effort
from mv3dclm.fit.fitter import Estimate, Fitter
from mv3dclm.fit.networks import DETECTED_WIDTHS_PX, FACE_WIDTH_MM, Candidate
from mv3dclm.fit.sight import Picture
from mv3dclm.geometry.camera import Camera
from mv3dclm.geometry.pose import Pose

DEFAULT_THRESHOLD = 0.5
LEAST_LOGIT = -1.0
_SMALLEST_LEVEL_PX = 16
_SMALL_PICTURE_PX = 250
_MOST_MISSES = 12


def levels(width_px: int, height_px: int, min_face_px: float | None = None) -> range:
    """The numbers of halvings at which to scan. By default faces are sought from 36 px, in small pictures from 18."""
    if min_face_px is None:
        first = int(max(width_px, height_px) > _SMALL_PICTURE_PX)
    else:
        first = max(0, math.floor(math.log2(min_face_px / DETECTED_WIDTHS_PX[0])))
    return range(first, math.floor(math.log2(min(width_px, height_px) / _SMALLEST_LEVEL_PX)) + 1)


def disc_px(pose: Pose, camera: Camera) -> tuple[tuple[float, float], float]:
    """A head's centre and width in the picture."""
    x, y = camera.project(pose.translation_mm[None])[0].tolist()
    return (x, y), FACE_WIDTH_MM * camera.focal_px[0] / float(pose.translation_mm[2])


def overlap(first: tuple[tuple[float, float], float], second: tuple[tuple[float, float], float]) -> bool:
    """Whether two discs are too near to be two faces."""
    return math.dist(first[0], second[0]) < 0.45 * max(first[1], second[1])


def confirm(
    fitter: Fitter,
    picture: Picture,
    candidates: Iterable[Candidate],
    threshold: float = DEFAULT_THRESHOLD,
    known: Sequence[Pose] = (),
    effort: Effort = Effort.THOROUGH,
    most_misses: int = _MOST_MISSES,
) -> list[Estimate]:
    """Fit the candidates that are not `known` heads, the likeliest first, until so many in a row are no face."""
    taken, found, misses = [disc_px(pose, picture.camera) for pose in known], [], 0
    for candidate in sorted(candidates, key=lambda each: -each.logit):
        if any(overlap((candidate.centre_px, candidate.width_px), disc) for disc in taken):
            continue
        estimate = fitter.start(picture, candidate.sight(picture), effort)
        if estimate is None or estimate.confidence < threshold:
            if (misses := misses + 1) >= most_misses:
                break
        elif not any(overlap(disc_px(estimate.fit.pose, picture.camera), disc) for disc in taken):
            taken.append(disc_px(estimate.fit.pose, picture.camera))
            found.append(estimate)
            misses = 0
    return found


def find_faces(
    fitter: Fitter, picture: Picture, threshold: float = DEFAULT_THRESHOLD, min_face_px: float | None = None
) -> list[Estimate]:
    height_px, width_px = picture.pixels.shape[:2]
    scanned = levels(width_px, height_px, min_face_px)
    candidates = [*fitter.detector.scan(picture.level(halvings), LEAST_LOGIT, halvings) for halvings in scanned]
    return confirm(fitter, picture, candidates, threshold)
