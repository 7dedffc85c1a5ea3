"""Where a scan's landmarks come from: the user's correction, a file, or a search."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from mv3dclm.errors import InputError
from mv3dclm.geometry.scheme import IBUG68, Scheme
from mv3dclm.importing.placing import fit_average_face, fixes_a_frame
from mv3dclm.importing.point_files import Marks, file_beside, read_marks
from mv3dclm.importing.scan import Scan
from mv3dclm.importing.settings import Settings
lazy from mv3dclm.importing.landmarking import find_landmarks

_SURE = 0.75


@dataclass(frozen=True, slots=True, eq=False)
class Labelling:
    landmarks: Marks
    """In the library's scheme."""
    guides: Marks
    """iBUG points, which turn the head upright and place paint and props."""
    ibug: list[int]
    """The iBUG number of each guide."""
    doubts: list[str] = field(default_factory=list)


def landmark_file(mesh: Path, scheme: Scheme) -> Path | None:
    return file_beside(mesh, (f"_{scheme.name}", f".{scheme.name}", "_picked_points", "_landmarks", ".landmarks", ""))


def label(scan: Scan, file: Path | None, settings: Settings) -> Labelling:
    """`file` holds the scheme's points. A scheme whose every point is an iBUG one needs none."""
    scheme, pairs, order = settings.known.scheme, settings.known.ibug, settings.known.ibug_order
    own = read_marks(file, scan, settings.first_index) if file else None
    if own and len(own.points) == IBUG68.count and order and (scheme == IBUG68 or scheme.count != IBUG68.count):
        guides, doubts = _unmirrored(own)
        return Labelling(guides[order], guides, list(range(IBUG68.count)), doubts)
    if own:
        check_count(own, scheme)
    elif not order:
        raise InputError(f"{scan.path}: no file beside it, such as {scan.path.stem}.pp, holds the scheme's points")

    if ibug_file := file_beside(scan.path, ("_ibug68", ".ibug68")):
        guides, doubts = _unmirrored(check_count(read_marks(ibug_file, scan, settings.first_index), IBUG68))
    elif own and fixes_a_frame(list(pairs.values())):
        return Labelling(own, _spread_out(own[list(pairs)]), list(pairs.values()))
    else:
        guides, doubts = _search(scan, own)
    return Labelling(own or guides[order or []], guides, list(range(IBUG68.count)), doubts)


def _search(scan: Scan, own: Marks | None) -> tuple[Marks, list[str]]:
    """For a scan whose files give no iBUG points: those that the fitter finds, and any doubt of them."""
    if (found := find_landmarks(scan)) is None:
        other_way = "name three points of the scheme under [ibug], or " * bool(own)
        raise InputError(
            f"{scan.path}: no face was found on it; {other_way}put its landmarks beside it "
            f"(such as {scan.path.stem}_ibug68.txt; see docs/importing.md)"
        )
    if found.sureness < _SURE:
        return found.marks, [f"the search for its landmarks is only {found.sureness:.0%} sure"]
    return found.marks, [f"the views disagree on iBUG points {listed(found.disputed)}"] * bool(found.disputed)


def listed(points: list[int]) -> str:
    return ", ".join(map(str, points[:8])) + (f" and {len(points) - 8} more" if len(points) > 8 else "")


def check_count(marks: Marks, scheme: Scheme) -> Marks:
    if len(marks.points) != scheme.count:
        raise InputError(
            f"{marks.source}: holds {len(marks.points)} points, but the scheme {scheme.name} has {scheme.count} "
            "(--scheme gives another)"
        )
    return marks


def _spread_out(marks: Marks) -> Marks:
    if not 1e-12 < np.ptp(marks.points, axis=0).max() < 1e12:
        raise InputError(f"{marks.source}: the points all lie at one place, or absurdly far apart")
    return marks


def _unmirrored(marks: Marks) -> tuple[Marks, list[str]]:
    """68 points in iBUG's order, and a doubt if they were numbered from the other side."""
    swapped, numbers = _spread_out(marks)[list(IBUG68.mirror)], list(range(IBUG68.count))
    straight_mm, swapped_mm = (fit_average_face(each.points, numbers).misses_mm.mean() for each in (marks, swapped))
    if swapped_mm < 0.6 * straight_mm:
        return swapped, [f"left and right were swapped in {marks.source.name}, and are now as iBUG has them"]
    return marks, []
