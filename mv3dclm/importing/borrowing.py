"""Dressing a head that has no colours in the starter head's skins and eyes."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree
lazy from trimesh.triangles import points_to_barycentric

from mv3dclm.geometry.arrays import Floats
from mv3dclm.heads.head import Head, Part, Surface
from mv3dclm.importing.placing import bent
from mv3dclm.importing.scan import area_normals
from mv3dclm.importing.starter import average_features_mm, starter_head

_FACING_MM = 4.0  # What a unit of difference between normals counts, so that skin does not match a lining behind it.
_REACH, _NEAR_MM = 2.0, 14.0


def with_starter_looks(head: Head) -> Head:
    """Give textures to the skin and the eyeballs, where they have none."""
    assert head.features is not None
    starter = starter_head()
    vertices_mm = bent(head.vertices_mm.astype(float), head.features.on(head.vertices_mm), average_features_mm())
    for eyeball in head.eyeballs:
        own_mm = head.vertices_mm[eyeball] - _ball_centre(head.vertices_mm[eyeball])
        side = np.sign(vertices_mm[eyeball, 0].mean())
        lent_mm = max((starter.vertices_mm[each] for each in starter.eyeballs), key=lambda ball: side * ball[0, 0])
        radius_mm = np.linalg.norm(lent_mm - _ball_centre(lent_mm), axis=1).mean()
        vertices_mm[eyeball] = _ball_centre(lent_mm) + own_mm * radius_mm / np.linalg.norm(own_mm, axis=1).mean()
    lent = {each.part: each for each in starter.surfaces if each.textures and (each.part != Part.EYE or head.eyeballs)}
    return replace(
        head,
        surfaces=tuple(
            _dressed(each, vertices_mm, lent[each.part]) if each.part in lent and not each.textures else each
            for each in head.surfaces
        ),
    )


def _ball_centre(points_mm: Floats) -> Floats:
    affine = np.column_stack([2 * points_mm, np.ones(len(points_mm))])
    return np.linalg.lstsq(affine, (points_mm**2).sum(axis=1))[0][:3]


def _dressed(surface: Surface, vertices_mm: Floats, lent: Surface) -> Surface:
    """All corners of a triangle take their coordinates from one lent triangle, so that none straddles a seam."""

    def keys(points_mm: Floats, each: Surface) -> Floats:
        normals = area_normals(points_mm, each.triangles)
        normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12
        return np.hstack([points_mm[each.triangles].mean(axis=1), _FACING_MM * normals])

    lent_mm = starter_head().vertices_mm.astype(float)
    apart_mm, nearest = KDTree(keys(lent_mm, lent)).query(keys(vertices_mm, surface))
    nearest = np.repeat(nearest, 3)
    weights = points_to_barycentric(lent_mm[lent.triangles[nearest]], vertices_mm[surface.triangles.ravel()])
    # Far beyond a triangle lies some other part of the texture, so such a corner takes the triangle's middle.
    weights[~(weights.min(axis=1) > -_REACH) | (np.repeat(apart_mm, 3) > _NEAR_MM)] = 1 / 3
    corner_uv = np.vecmat(weights, lent.corner_uv[nearest])
    return replace(surface, corner_uv=corner_uv.reshape(-1, 3, 2), textures=lent.textures)
