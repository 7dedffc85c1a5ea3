"""Tying points to a mesh: landmarks, and the tracks along which outline points slide."""

import numpy as np
from scipy.spatial import KDTree
lazy from trimesh.triangles import closest_point, points_to_barycentric

from mv3dclm.geometry.arrays import Floats, Ints
from mv3dclm.geometry.outline import CANDIDATES, outward_directions
from mv3dclm.heads.head import Anchors

_NEAR_TRIANGLES = 48
_TRACK_SWEEP_DEG = 58.0  # Far enough for the cheek of a profile, and short of the nose and the lips.


def at_vertices(numbers: Ints) -> Anchors:
    return Anchors(np.repeat(np.asarray(numbers)[..., None], 3, -1), np.tile([1.0, 0, 0], (*np.shape(numbers), 1)))


def nearest_on_surface(points_mm: Floats, vertices_mm: Floats, triangles: Ints) -> Anchors:
    """Anchor each of (n, 3) points at the closest point of the triangles."""
    corners = vertices_mm[triangles].astype(float)
    solid = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1) > 1e-9
    corners, triangles = corners[solid], triangles[solid]
    count = min(_NEAR_TRIANGLES, len(corners))
    near = KDTree(corners.mean(axis=1)).query(points_mm, count)[1].reshape(len(points_mm), count)
    feet = closest_point(corners[near.ravel()], np.repeat(points_mm, count, axis=0)).reshape(-1, count, 3)
    best = np.arange(len(near)), np.linalg.norm(feet - points_mm[:, None], axis=2).argmin(axis=1)
    return Anchors(triangles[near[best]], points_to_barycentric(corners[near[best]], feet[best]))


def outline_tracks(vertices_mm: Floats, skin_triangles: Ints, jaw: Anchors) -> Anchors:
    """For (m, 3) anchors along the jaw, (m, CANDIDATES, 3) anchors from each towards the front of the face."""
    if not len(jaw.vertices):
        return at_vertices(np.zeros((0, CANDIDATES), int))
    jaw_mm = jaw.on(vertices_mm)
    outward = outward_directions(jaw_mm)
    half_width_mm = np.ptp(jaw_mm[:, 0]) / 2
    radius_mm = np.maximum(np.abs(jaw_mm[:, 0] - jaw_mm[:, 0].mean()), 0.25 * half_width_mm)[:, None]
    pivots = jaw_mm - radius_mm * outward
    sweep = np.radians(np.linspace(0, _TRACK_SWEEP_DEG, CANDIDATES)[1:, None])
    corners = vertices_mm[skin_triangles].astype(float)
    hits = [
        _outermost_hit(pivot, direction, corners, 1.8 * radius[0])
        for pivot, out, radius in zip(pivots, outward, radius_mm, strict=True)
        for direction in np.cos(sweep) * out - np.sin(sweep) * [0, 0, 1]
    ]
    ahead = nearest_on_surface(np.array(hits), vertices_mm, skin_triangles)
    return Anchors(
        np.concatenate([jaw.vertices[:, None], ahead.vertices.reshape(len(jaw_mm), -1, 3)], axis=1),
        np.concatenate([jaw.weights[:, None], ahead.weights.reshape(len(jaw_mm), -1, 3)], axis=1),
    )


def _outermost_hit(origin: Floats, direction: Floats, corners: Floats, reach_mm: float) -> Floats:
    """Where a ray from inside last leaves (t, 3, 3) triangles (Möller–Trumbore). A miss gives a point on the ray."""
    edge_b, edge_c, start = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0], origin - corners[:, 0]
    p, q = np.cross(direction, edge_c), np.cross(start, edge_b)
    with np.errstate(divide="ignore", invalid="ignore"):
        of_b, of_c, along = np.array([(start * p).sum(1), q @ direction, (edge_c * q).sum(1)]) / (edge_b * p).sum(1)
        hit = (of_b >= 0) & (of_c >= 0) & (of_b + of_c <= 1) & (along > 0) & (along < reach_mm)
    return origin + direction * (along[hit].max() if hit.any() else reach_mm / 1.8)
