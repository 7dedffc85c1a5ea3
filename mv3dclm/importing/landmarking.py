"""Landmarks for a scan that has none: our own fitter looks at it from many sides, and the views vote."""

import math
from dataclasses import dataclass
from itertools import cycle, product

import numpy as np

from mv3dclm.fit.fitter import Fitter
from mv3dclm.geometry.arrays import Floats
from mv3dclm.geometry.pose import rotation_about
from mv3dclm.heads.shading import openness
from mv3dclm.importing.orienting import find_face
from mv3dclm.importing.placing import bent
from mv3dclm.importing.point_files import Marks
from mv3dclm.importing.scan import Scan
from mv3dclm.importing.sighting import Sighting, sight_ahead, sighting
from mv3dclm.importing.snapping import features_on
from mv3dclm.importing.starter import average_features_mm
from mv3dclm.importing.tidying import cropped, facing_out, thinned, welded
from mv3dclm.importing.turntable import Turntable
from mv3dclm.model.file import load_model

_VIEWS_DEG = tuple(product((0, -12, 12, -25, 25, -45, 45), (0, -15, 15)))  # Yaw and pitch.
_LAMPS = (None, (-0.5, -0.5, -0.7), (0.0, -0.5, -0.85), (0.5, -0.5, -0.7))
_SIDE_PX, _FIELD_MM = 192, 250.0
_AGREEING_MM, _FEWEST_AGREEING = 3.0, 0.2
_INNER, _BROWS, _NOSE_AND_EYES = slice(17, 68), slice(17, 27), slice(27, 48)


@dataclass(frozen=True, slots=True, eq=False)
class Found:
    marks: Marks
    """The 68 iBUG points."""
    sureness: float
    """The share of all views in which an inner point was seen within 3 mm of its place on the skin."""
    disputed: list[int]
    """The inner points whose place hardly any view agrees with. A few of them barely lower the sureness."""


def find_landmarks(scan: Scan) -> Found | None:
    """None if the scan shows no face."""
    fitter = Fitter(load_model())
    if (placement := find_face(fitter, scan)) is None:
        return None
    bust = cropped(placement.of(scan))
    sightings = _sightings(fitter, bust)
    if len(sightings) < len(_VIEWS_DEG) / 2:
        return None
    points_mm = _triangulated(sightings)
    if scan.is_colourless():  # Bare brows cannot be seen, and the fitter takes the crease of the lids for them.
        average_mm = average_features_mm()
        points_mm[_BROWS] = bent(average_mm[_BROWS], average_mm[_NOSE_AND_EYES], points_mm[_NOSE_AND_EYES])
    anchors = features_on(bust, points_mm)
    visible = np.array([each.visible for each in sightings])
    agreeing = visible & (_misses_mm(sightings, anchors.on(bust.vertices)) < _AGREEING_MM)
    sureness = agreeing[:, _INNER].sum() / visible[:, _INNER].sum() * len(sightings) / len(_VIEWS_DEG)
    is_disputed = agreeing.sum(axis=0) < _FEWEST_AGREEING * visible.sum(axis=0)
    if scan.is_colourless():
        is_disputed[_BROWS] = False
    disputed = [point for point in range(68)[_INNER] if is_disputed[point]]
    return Found(Marks(scan.path, anchors.on(scan.vertices), anchors), float(sureness), disputed)


def _sightings(fitter: Fitter, bust: Scan) -> list[Sighting]:
    """From the front and the sides under several lights, of a scan that lies about in the head's frame."""
    bust = facing_out(welded(thinned(bust, _FIELD_MM / _SIDE_PX))[0])
    turntable = Turntable(bust.vertices, bust.surfaces(), bust.colours, openness(bust.vertices, bust.triangles))
    sightings = []
    for (yaw_deg, pitch_deg), lamp in zip(_VIEWS_DEG, cycle(_LAMPS), strict=False):
        rotation = rotation_about(0, math.radians(pitch_deg)) @ rotation_about(1, math.radians(yaw_deg))
        view = turntable.view(rotation, _SIDE_PX, np.zeros(3), _FIELD_MM, lamp)
        if seen := sighting(fitter, view, sight_ahead(view, _FIELD_MM)):
            sightings.append(seen)
    return sightings


def _triangulated(sightings: list[Sighting]) -> Floats:
    """The (68, 3) points with the least sum of distances to their rays, so that a stray view counts for little.

    Reading the depth under each pixel instead would drop a point on a lip's edge into the open mouth.
    """
    rays, through_mm = np.array([each.rays for each in sightings]), np.array([each.points for each in sightings])
    across = np.eye(3) - rays[..., None] * rays[..., None, :]
    weights = trust = np.array([each.visible for each in sightings]) + 0.05
    for _ in range(4):
        weighted = weights[..., None, None] * across
        points_mm = np.matvec(np.linalg.inv(weighted.sum(axis=0)), np.matvec(weighted, through_mm).sum(axis=0))
        weights = trust / np.hypot(_misses_mm(sightings, points_mm), 1)
    return points_mm


def _misses_mm(sightings: list[Sighting], points_mm: Floats) -> Floats:
    """(views, 68): how far each ray passes from its point."""
    return np.linalg.norm([np.cross(each.rays, points_mm - each.points) for each in sightings], axis=2)
