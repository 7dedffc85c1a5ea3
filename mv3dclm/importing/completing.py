"""Giving a scan of the face alone the rest of a head. A mask would be hollow in profile, and hair would float."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from mv3dclm.geometry.arrays import Floats
from mv3dclm.heads.head import Part
from mv3dclm.importing.placing import bent
from mv3dclm.importing.scan import Look, Scan, area_normals, texels
from mv3dclm.importing.starter import average_features_mm, starter_head

_CENTRE_MM = np.array([0, -10, 70])  # From here, nearly all of a head's skin is in sight.
_COVERED_RAD, _BLEND_RAD = 0.05, 0.35
_LEAST_GAP = 0.15  # Of the starter head's skull.
_TUCKED_MM = 2.5
_FACE_MM = 20.0


def completed(scan: Scan, features_mm: Floats) -> Scan | None:
    """The scan, with the starter head's skin where it has none, or None if it lacks little."""
    starter = starter_head()
    lent = next(surface.triangles for surface in starter.surfaces if surface.part == Part.SKIN)
    lent_mm = bent(starter.vertices_mm.astype(float), average_features_mm(), features_mm)
    corners_mm = scan.vertices[scan.triangles]
    # Corners too, because a coarse scan's centres alone leave gaps.
    own_mm = np.concatenate([corners_mm, corners_mm.mean(axis=1, keepdims=True)], axis=1).reshape(-1, 3)
    (own_rays, own_radii_mm), (rays, radii_mm) = _polar(own_mm), _polar(lent_mm)
    tree = KDTree(own_rays)
    apart_rad, nearest = tree.query(rays, min(8, tree.n))
    on_face = KDTree(features_mm[17:]).query(lent_mm)[0] < _FACE_MM  # A hole at an eye or the mouth stays one.
    bare = (apart_rad[:, 0] > _COVERED_RAD) & ~on_face
    skull = lent[lent_mm[lent, 1].max(axis=1) < features_mm[33, 1]]
    if np.average(bare[skull].mean(axis=1), weights=np.linalg.norm(area_normals(lent_mm, skull), axis=1)) < _LEAST_GAP:
        return None

    added = lent[bare[lent].any(axis=1)]
    overlap = np.isin(np.arange(len(lent_mm)), added)
    added = lent[overlap[lent].any(axis=1)]
    step_mm = own_radii_mm[nearest].min(axis=1) - _TUCKED_MM - radii_mm
    around = KDTree(lent_mm[overlap]).query(lent_mm, min(40, int(overlap.sum())))[1]
    smooth_mm = step_mm[overlap][around].mean(axis=1).clip(-20, 20) * np.exp(-((apart_rad[:, 0] / _BLEND_RAD) ** 2))
    lent_mm += rays * np.where(bare, smooth_mm, np.minimum(step_mm, smooth_mm))[:, None]

    own_colours = np.ones_like(scan.vertices) if scan.colours is None else scan.colours
    rim = np.repeat(_triangle_colours(scan), 4, axis=0)[tree.query(rays, min(200, tree.n))[1]].mean(axis=1)
    return replace(
        scan,
        vertices=np.vstack([scan.vertices, lent_mm]),
        triangles=np.vstack([scan.triangles, added + len(scan.vertices)]),
        corner_uv=np.vstack([scan.corner_uv, np.zeros((len(added), 3, 2), np.float32)]),
        material=np.r_[scan.material, np.full(len(added), len(scan.looks))],
        looks=(*scan.looks, Look()),
        colours=np.vstack([own_colours, rim]),
        morphs={name: np.vstack([offsets, np.zeros(lent_mm.shape, "f4")]) for name, offsets in scan.morphs.items()},
    )


def _polar(points_mm: Floats) -> tuple[Floats, Floats]:
    radii_mm = np.linalg.norm(points_mm - _CENTRE_MM, axis=1) + 1e-9
    return (points_mm - _CENTRE_MM) / radii_mm[:, None], radii_mm


def _triangle_colours(scan: Scan) -> Floats:
    colours = np.ones((len(scan.triangles), 3)) if scan.colours is None else scan.colours[scan.triangles].mean(axis=1)
    for number, look in enumerate(scan.looks):
        if look.texture is not None:
            chosen = scan.material == number
            colours[chosen] = texels(look.texture, scan.corner_uv[chosen].mean(axis=1))
    return colours
