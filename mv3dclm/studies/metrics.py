"""The errors of a method's fits. A face that was missed counts at the cap, so that silence gains nothing."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.spatial.transform import Rotation

from mv3dclm.geometry.arrays import Bools, Floats
from mv3dclm.geometry.scheme import Scheme
from mv3dclm.studies.intervals import Interval, interval
from mv3dclm.studies.material import Label
from mv3dclm.studies.truth import Truth

CAP_DE, WITHIN_DE, FAILURE_DE = 0.5, 0.15, 0.25
CAP_300W, FAILURE_300W = 0.2, 0.08
CAP_DEG, HELD_DEG = 45.0, 30.0
YAW_BANDS_DEG = {"0-30": (0, 30), "30-60": (30, 60), "60-90": (60, math.inf)}
_REACH = 0.6  # In face widths. A fit further off is not of the labelled face.


class Found(NamedTuple):
    """What a method made of one frame."""

    points_px: Floats | None
    rotation: Floats | None
    time_ms: float
    evaluations: float = math.nan


def remoteness(points_px: Floats, truth: Truth) -> float:
    """Below 1 if the points may be of this face."""
    return math.dist(points_px.mean(axis=0), truth.disc.centre_px) / (_REACH * truth.disc.width_px)


def mean(values: np.ndarray) -> float:
    """Of those that are known."""
    known = values[~np.isnan(values)]
    return float(known.mean()) if known.size else math.nan


def _where_known(values: Floats, holds: Bools) -> Floats:
    return np.where(np.isnan(values), np.nan, holds)


def rotation_errors_deg(found: Floats, true: Floats) -> Floats:
    """Between (frames, 3, 3) rotations, less one constant offset, because models differ on which pose is level."""
    offsets = Rotation.from_matrix(found.mT @ true)
    offset = offsets.mean()
    for _ in range(5):  # Reweighted, so that gross failures do not move the offset.
        offset = offsets.mean(1 / np.maximum((offset.inv() * offsets).magnitude(), 0.05))
    return np.degrees((offset.inv() * offsets).magnitude())


def _outer_corners_px(points_px: Floats, scheme: Scheme) -> float:
    """300-W's unit. It vanishes in profile, which d_e's does not."""
    if not scheme.eyes:
        return math.nan
    if scheme.count == 68:
        return math.dist(points_px[36], points_px[45])
    left_px, right_px = (points_px[list(eye)] for eye in scheme.eyes)
    return float(np.linalg.norm(left_px[:, None] - right_px, axis=2).max())


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Errors:
    """One value for each labelled frame, and NaN where the labels do not tell."""

    scheme: Scheme
    labels: Sequence[Label]
    units: np.ndarray
    yaw_deg: Floats
    is_found: Bools
    points_de: Floats
    """(frames, points)."""
    error_300w: Floats
    inner_300w: Floats
    """Without the outline."""
    rotation_deg: Floats
    time_ms: Floats
    evaluations: Floats

    @classmethod
    def of(cls, scheme: Scheme, outcomes: Sequence[tuple[Label, Found]]) -> Self:
        scored = [(label, label.truth, found) for label, found in outcomes if label.truth]
        is_found = np.array([f.points_px is not None and remoteness(f.points_px, t) < 1 for _, t, f in scored])
        distances_px, corners_px = np.full((len(scored), scheme.count), np.nan), np.full(len(scored), np.nan)
        for frame, (_, truth, found) in enumerate(scored):
            if truth.points_px is not None:
                points_px = found.points_px if is_found[frame] else None
                distances_px[frame] = np.inf if points_px is None else np.hypot(*(points_px - truth.points_px).T)
                corners_px[frame] = max(_outer_corners_px(truth.points_px, scheme), 1e-9)
        rotation_deg = np.array([np.nan if truth.rotation is None else CAP_DEG for _, truth, _ in scored])
        if (posed := is_found & ~np.isnan(rotation_deg)).any():
            rotations = np.array([(scored[at][2].rotation, scored[at][1].rotation) for at in np.flatnonzero(posed)])
            rotation_deg[posed] = np.minimum(rotation_errors_deg(rotations[:, 0], rotations[:, 1]), CAP_DEG)
        inner = np.setdiff1d(range(scheme.count), scheme.outline if len(scheme.outline) < scheme.count else ())
        return cls(
            scheme=scheme,
            labels=[label for label, _, _ in scored],
            units=np.array([label.unit for label, _, _ in scored]),
            yaw_deg=np.array([truth.yaw_deg for _, truth, _ in scored]),
            is_found=is_found,
            points_de=np.minimum(distances_px / [[truth.eyes_px] for _, truth, _ in scored], CAP_DE),
            error_300w=np.minimum(distances_px.mean(axis=1) / corners_px, CAP_300W),
            inner_300w=np.minimum(distances_px[:, inner].mean(axis=1) / corners_px, CAP_300W),
            rotation_deg=rotation_deg,
            time_ms=np.array([found.time_ms for _, _, found in scored]),
            evaluations=np.array([found.evaluations for _, _, found in scored]),
        )

    @property
    def de(self) -> Floats:
        return self.points_de.mean(axis=1)

    @property
    def has_points(self) -> bool:
        return not np.isnan(self.de).all()

    @property
    def main(self) -> Floats:
        """d_e, or for want of labelled points the rotation's error in degrees."""
        return self.de if self.has_points else self.rotation_deg

    def by_frame(self) -> dict[str, Floats]:
        """The values whose means are the figures of `summary`."""
        de, error_300w = self.de, self.error_300w
        return {
            "mean_de": de,
            "within_015": _where_known(self.points_de, self.points_de <= WITHIN_DE).mean(axis=1),
            "ms_per_frame": self.time_ms,
            "evaluations": self.evaluations,
            "found": self.is_found.astype(float),
            # The area under a cumulative curve up to a limit is the mean of what the errors leave of that limit.
            "auc_de": np.maximum(1 - de / FAILURE_DE, 0),
            "failure_rate": _where_known(de, de > FAILURE_DE),
            "error_300w": error_300w,
            "inner_300w": self.inner_300w,
            "auc_300w": np.maximum(1 - error_300w / FAILURE_300W, 0),
            "failure_rate_300w": _where_known(error_300w, error_300w > FAILURE_300W),
            "rotation_deg": self.rotation_deg,
            "held": _where_known(self.rotation_deg, self.rotation_deg < HELD_DEG),
        }

    def interval(self, values: Floats, yaws_deg: tuple[float, float] | None = None) -> Interval:
        return interval(values if yaws_deg is None else np.where(self.turned(*yaws_deg), values, np.nan), self.units)

    def turned(self, least_deg: float, most_deg: float) -> Bools:
        return (np.abs(self.yaw_deg) >= least_deg) & (np.abs(self.yaw_deg) < most_deg)

    def summary(self) -> dict[str, float]:
        by_frame = self.by_frame()
        figures = {"frames": len(self.labels)} | {name: mean(values) for name, values in by_frame.items()}
        for name in "mean_de", "within_015", "rotation_deg", "held":
            _, figures[f"{name}_low"], figures[f"{name}_high"], *_ = self.interval(by_frame[name])
        return figures | {"median_de": float(np.median(self.de))}

    def by_yaw(self) -> dict[str, dict[str, float]]:
        bands, by_frame = {name: self.turned(*band) for name, band in YAW_BANDS_DEG.items()}, self.by_frame()
        return {
            name: {"frames": int(chosen.sum())} | {figure: mean(values[chosen]) for figure, values in by_frame.items()}
            for name, chosen in bands.items()
            if chosen.any()
        }

    def by_region(self) -> dict[str, Floats]:
        """Each frame's d_e in the scheme's regions, and in the eye that the head turns away and in the other."""
        regions = {name: self.points_de[:, points].mean(axis=1) for name, points in self.scheme.regions.items()}
        if self.scheme.eyes:
            left, right = (self.points_de[:, eye].mean(axis=1) for eye in self.scheme.eyes)
            regions["near eye"], regions["far eye"] = np.where(self.yaw_deg > 0, (right, left), (left, right))
        return regions if self.has_points else {}
