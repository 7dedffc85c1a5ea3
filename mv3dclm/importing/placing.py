"""From some iBUG points on a scan to its place in the head's frame, in millimetres."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.interpolate import RBFInterpolator

from mv3dclm.errors import InputError
from mv3dclm.geometry.arrays import Floats
from mv3dclm.importing.point_files import Marks
from mv3dclm.importing.scan import Scan
from mv3dclm.importing.starter import average_features_mm

_UNITS_MM = (1.0, 10.0, 25.4, 1000.0)
_NATURAL_SIZES = (0.65, 1.35)  # Of the average face. Narrow enough that at most one unit fits.
_POSSIBLE_SIZES = (0.4, 2.0)
_NO_FACE_MM = 16.0
_BEND_REACH_MM = 40.0
# The lower jaw moves with the mouth, and labelling conventions differ most along it.
_STEADINESS = np.full(68, 1.0)
_STEADINESS[:17], _STEADINESS[4:13], _STEADINESS[48:], _STEADINESS[[*range(55, 60), 65, 66, 67]] = 0.3, 0.1, 0.7, 0.1


@dataclass(frozen=True, slots=True, eq=False)
class Placement:
    head_from_scan: Floats
    """(3, 3) rotation."""
    origin: Floats
    """The head's origin in the scan's coordinates."""
    unit_mm: float
    misses_mm: Floats
    """How far each point lies from the average face's, at that face's size."""
    true_size: bool = False

    def to_head(self, points: Floats) -> Floats:
        return self.turned(points - self.origin)

    def of(self, scan: Scan) -> Scan:
        """The scan in the head's frame. Vertices that are not finite go far away."""
        morphs_mm = {name: self.turned(each).astype("f4") for name, each in scan.morphs.items()}
        return replace(scan, vertices=np.nan_to_num(self.to_head(scan.vertices), nan=1e6), morphs=morphs_mm)

    def turned(self, offsets: Floats) -> Floats:
        return self.unit_mm * offsets @ self.head_from_scan.T


def fit_average_face(points: Floats, ibug: list[int]) -> Placement:
    """The similarity that takes (n, 3) points nearest to those iBUG points of the average face (Procrustes)."""
    average_mm, weights = average_features_mm()[ibug], _STEADINESS[ibug, None] / _STEADINESS[ibug].sum()
    centre, centre_mm = (weights * points).sum(axis=0), (weights * average_mm).sum(axis=0)
    left, _, right = np.linalg.svd((weights * (average_mm - centre_mm)).T @ (points - centre))
    rotation = left * (1, 1, np.linalg.det(left @ right)) @ right
    unit_mm = np.sqrt((weights * (average_mm - centre_mm) ** 2).sum() / (weights * (points - centre) ** 2).sum())
    misses_mm = np.linalg.norm(unit_mm * (points - centre) @ rotation.T + centre_mm - average_mm, axis=1)
    return Placement(rotation, centre - centre_mm @ rotation / unit_mm, unit_mm, misses_mm)


def fixes_a_frame(ibug: list[int]) -> bool:
    """Whether those iBUG points are three or more, and well off one line."""
    points_mm = average_features_mm()[ibug]
    return len(ibug) >= 3 and np.linalg.svd(points_mm - points_mm.mean(axis=0), compute_uv=False)[1] > 15


def place(marks: Marks, ibug: list[int], unit_mm: float | None) -> Placement:
    """Keeps the true size if the unit is given or a usual one fits, and else gives the face the average size."""
    fit = fit_average_face(marks.points, ibug)
    if not (miss_mm := fit.misses_mm.mean()) < _NO_FACE_MM:
        raise InputError(
            f"{marks.source}: the points do not form a face (they lie {miss_mm:.0f} mm from an average one's); "
            "check their order"
        )
    if unit_mm is None:
        unit_mm = next((unit for unit in _UNITS_MM if _NATURAL_SIZES[0] < unit / fit.unit_mm < _NATURAL_SIZES[1]), None)
        return fit if unit_mm is None else replace(fit, unit_mm=unit_mm, true_size=True)
    if not _POSSIBLE_SIZES[0] < unit_mm / fit.unit_mm < _POSSIBLE_SIZES[1]:
        width_mm = np.ptp(average_features_mm()[:, 0]) * unit_mm / fit.unit_mm
        raise InputError(
            f"{marks.source}: with --unit-mm {unit_mm:g} the face is {width_mm:.4g} mm wide; "
            f"about {fit.unit_mm:.2g} would fit, or leave the option out"
        )
    return replace(fit, unit_mm=unit_mm, true_size=True)


def bent(points_mm: Floats, from_mm: Floats, to_mm: Floats) -> Floats:
    """(n, 3) points under a smooth warp that takes `from_mm` to about `to_mm` and fades far from them."""
    shift = RBFInterpolator(
        from_mm, to_mm - from_mm, kernel="inverse_quadratic", epsilon=1 / _BEND_REACH_MM, smoothing=1e-3, degree=-1
    )
    return points_mm + shift(points_mm)
