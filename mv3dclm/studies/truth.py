"""A face's labels, completed by fitting the shape model to them."""

import math
from dataclasses import dataclass

import numpy as np

from mv3dclm.errors import InputError
from mv3dclm.fit.belief import Belief
from mv3dclm.fit.finding import Disc, disc_px
from mv3dclm.fit.projection import Projector, moved
from mv3dclm.fit.rlms import rlms_step
from mv3dclm.fit.sight import Sight
from mv3dclm.geometry.arrays import Floats
from mv3dclm.geometry.camera import Camera
from mv3dclm.geometry.face import Jaw
from mv3dclm.geometry.pose import Pose
from mv3dclm.geometry.shape import Fit
from mv3dclm.geometry.views import view_angles
from mv3dclm.model.values import Model

USUAL_EYES_MM = 63.0
"""Stands in for the distance between the eyes where a scheme names none."""
_LABEL_ERROR_MM, _OUTLINE_ERROR_MM = 1.5, 4.0
_FIT_STEPS = 5


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Truth:
    disc: Disc
    yaw_deg: float = math.nan
    """From the camera's ray."""
    rotation: Floats | None = None
    """Only if it was labelled."""
    points_px: Floats | None = None
    eyes_px: float = math.nan
    """The unit of d_e: the 3D distance between the eyes' centres, at the picture's scale."""
    fit: Fit | None = None
    """The shape model, fitted to the points."""


def check_points(source: str, points_px: Floats, count: int) -> Floats:
    if len(points_px) != count:
        raise InputError(f"{source}: has {len(points_px)} points a face, and the model {count}")
    if not (np.abs(points_px) < 1e6).all():
        raise InputError(f"{source}: a point is not a finite place in a picture")
    if np.ptp(points_px, axis=0).min() < 1:
        raise InputError(f"{source}: the points span less than a pixel")
    return points_px


def placed_truth(camera: Camera, disc: Disc, rotation: Floats | None) -> Truth:
    """Of a face whose points are not labelled."""
    if rotation is None:
        return Truth(disc=disc)
    ray = np.append(camera.unproject(np.array([disc.centre_px]))[0], 1)
    return Truth(disc=disc, yaw_deg=view_angles(Pose(rotation, ray)).yaw_deg, rotation=rotation)


class Truths:
    """Makes the `Truth` of labelled points."""

    def __init__(self, model: Model, jaw: Jaw) -> None:
        self.scheme, self.jaw = model.scheme, jaw
        self._mean_mm, self._projector = model.shape.mean_mm[: model.scheme.count], Projector(model.shape, model.scheme)
        self._anyone = Belief.of_anyone(model.shape.mode_count)
        self._precisions = np.full((model.scheme.count, 2), _LABEL_ERROR_MM**-2)
        if len(outline := list(model.scheme.outline)) < model.scheme.count - 3:
            self._precisions[outline] = _OUTLINE_ERROR_MM**-2 if jaw == "outline" else 1e-6

    def __call__(
        self, camera: Camera, points_px: Floats, rotation: Floats | None = None, points_3d_mm: Floats | None = None
    ) -> Truth:
        fit = self._fitted(np.column_stack([camera.unproject(points_px), np.ones(len(points_px))]))
        if points_3d_mm is None:
            points_3d_mm = fit.pose.apply(self._projector.points_head_mm(fit)[0])
        if self.scheme.eyes:
            left_mm, right_mm = (points_3d_mm[list(eye)].mean(axis=0) for eye in self.scheme.eyes)
            eyes_mm, depth_mm = math.dist(left_mm, right_mm), (left_mm[2] + right_mm[2]) / 2
        else:
            eyes_mm, depth_mm = USUAL_EYES_MM, fit.pose.translation_mm[2]
        return Truth(
            disc=disc_px(fit.pose, camera),
            yaw_deg=view_angles(fit.pose if rotation is None else Pose(rotation, fit.pose.translation_mm)).yaw_deg,
            rotation=rotation,
            points_px=points_px,
            eyes_px=float(eyes_mm * camera.focal_px[0] / depth_mm),
            fit=fit,
        )

    def _fitted(self, rays: Floats) -> Fit:
        """From the nearest weak-perspective view of the mean face."""
        weights = self._precisions[:, 0] / self._precisions[:, 0].sum()
        towards = Sight.at(weights @ rays, 0.0).rotation
        slopes = Sight(towards, 1.0).places_mm(rays)
        centre_mm, roots = weights @ self._mean_mm, np.sqrt(weights)[:, None]
        affine = np.linalg.lstsq(roots * (self._mean_mm - centre_mm), roots * slopes)[0]
        left, zooms, right = np.linalg.svd(affine.T, full_matrices=False)
        rows, sight = left @ right, Sight(towards, 1 / zooms.mean())
        rotation = np.vstack([rows, np.cross(*rows)])
        seen = Fit(Pose(rotation, (0, 0, sight.distance_mm) - rotation @ centre_mm), self._anyone.shape)
        anchors = {"anchors_mm": sight.places_mm(rays), "anchor_precisions": self._precisions}
        for _ in range(_FIT_STEPS):
            prior = self._anyone.prior(sight, seen, len(rays))._replace(**anchors)
            seen = moved(seen, rlms_step(*self._projector.linearise(seen, sight.distance_mm), prior)[0])
        return sight.in_camera(seen)
