"""A face that the fitter sees in one view of a mesh, taken back into the mesh's coordinates."""

from dataclasses import dataclass

import numpy as np

from mv3dclm.fit.fitter import Fitter
from mv3dclm.fit.sight import Picture, Sight
from mv3dclm.geometry.arrays import Bools, Floats
from mv3dclm.importing.turntable import View

_RIGID = (np.arange(68) >= 17) & (np.arange(68) < 48)  # Brows, nose and eyes. Behind a lip may lie the throat.
_FEWEST_POINTS = 12
_FARTHEST_GAP_MM = 25.0  # What a point counts for that lies over a hole.


@dataclass(frozen=True, slots=True, eq=False)
class Sighting:
    points: Floats
    """(68, 3) of the fitted shape, at the mesh's depth."""
    visible: Bools
    rays: Floats
    """(68, 3) unit directions from the camera to the points."""
    relief_gap_mm: float
    """The mean gap in depth between shape and mesh. It is wide on a flat picture of a face and inside a mask."""


def sighting(fitter: Fitter, view: View, sight: Sight) -> Sighting | None:
    """None if the fitter sees no face at `sight`, or one that lies off the mesh."""
    if (estimate := fitter.start(Picture(view.picture, view.camera), sight)) is None:
        return None
    face = fitter.face(estimate, view.camera, jaw="fixed")
    zooms = (view.to_camera(view.lift(face.points))[:, 2] / face.points_3d[:, 2])[face.visible & _RIGID]
    if np.isfinite(zooms).sum() < _FEWEST_POINTS:
        return None
    zoom = np.nanmedian(zooms)
    gaps_mm = np.fmin(np.abs(zooms / zoom - 1) * face.pose.translation_mm[2], _FARTHEST_GAP_MM)
    rays = face.points_3d / np.linalg.norm(face.points_3d, axis=1, keepdims=True) @ view.pose.rotation
    return Sighting(view.from_camera(zoom * face.points_3d), face.visible, rays, float(gaps_mm.mean()))


def sight_ahead(view: View, width_mm: float) -> Sight:
    """At an upright face in the middle of a view that would be `width_mm` across if the face had the average size."""
    return Sight.at(np.array([0, 0, view.camera.focal_px[0] * width_mm / len(view.picture)]), 0.0)
