"""New texture coordinates for a mesh: charts seen along the six axes, packed into one square."""

import numpy as np

from mv3dclm.geometry.arrays import Floats, Ints
from mv3dclm.heads.shading import vertex_normals
from mv3dclm.importing.scan import area_normals
from mv3dclm.importing.tidying import groups, neighbours

_AXES = np.vstack([np.eye(3), -np.eye(3)])
_FRONT = 5
_LEAST_COSINE = 0.25
_GUTTER = 1 / 512  # Of the side. The renderer shrinks textures, which mixes in what lies beside a chart.


def unwrap(vertices_mm: Floats, triangles: Ints, detail: Floats) -> Floats:
    """(t, 3, 2) coordinates from 0 to 1. A chart's scale follows the greatest (v,) `detail` of its vertices."""
    normals = area_normals(vertices_mm, triangles)
    steep = normals @ _AXES.T < _LEAST_COSINE * np.linalg.norm(normals, axis=1, keepdims=True)
    # Smooth normals give fewer charts, and the face is best left in one.
    liking = vertex_normals(vertices_mm, triangles)[triangles].mean(axis=1) @ _AXES.T + 0.3 * (np.arange(6) == _FRONT)
    axis = (liking - 9 * steep).argmax(axis=1)
    one, other, _ = neighbours(triangles)
    chart = groups(len(triangles), one[axis[one] == axis[other]], other[axis[one] == axis[other]])

    count = chart.max() + 1
    scale, low, high = np.zeros(count), np.full((count, 2), np.inf), np.full((count, 2), -np.inf)
    np.maximum.at(scale, chart, detail[triangles].max(axis=1))
    flat = vertices_mm[triangles[..., None], ((axis[:, None] + (1, 2)) % 3)[:, None]] * scale[chart, None, None]
    np.minimum.at(low, chart, flat.min(axis=1))
    np.maximum.at(high, chart, flat.max(axis=1))
    sizes = high - low
    gutter = min(_GUTTER, 0.2 / np.sqrt(count))
    zoom = 1 / max(np.sqrt(sizes.prod(axis=1).sum()), sizes.max(), 1e-9)
    while (corners := _shelved(zoom * sizes + 2 * gutter)) is None:
        zoom *= 0.97
    return (zoom * (flat - low[chart, None]) + corners[chart, None] + gutter).astype(np.float32)


def _shelved(sizes: Floats) -> Floats | None:
    """The corners of (n, 2) boxes, tallest first on shelves in the unit square, if they fit."""
    corners = np.zeros_like(sizes)
    x = y = shelf = 0.0
    for box in np.argsort(-sizes[:, 1], kind="stable").tolist():
        width, height = sizes[box].tolist()
        if x + width > 1:
            x, y, shelf = 0.0, y + shelf, 0.0
        if width > 1 or y + height > 1:
            return None
        corners[box] = x, y
        x, shelf = x + width, max(shelf, height)
    return corners
