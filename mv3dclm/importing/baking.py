"""Painting a reduced mesh's texture from the full scan, whose textures or vertex colours keep their detail so."""

import math

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from mv3dclm.geometry.arrays import Floats, Ints, Pixels, kernel
from mv3dclm.importing.scan import Scan, texels

_CLOSE_MM = 0.2
_FURTHER_CANDIDATES = 10
_BATCH = 200_000


def baked(full: Scan, triangles: Ints, corner_uv: Floats, side_px: int) -> Pixels:
    """The RGB texture that makes `triangles`, on the same vertices, look like `full`."""
    places_mm = np.full((side_px, side_px, 3), np.nan, np.float32)
    corners_px = (corner_uv.astype(float) * (1, -1) + (0, 1)) * side_px - 0.5
    _rasterise(places_mm, corners_px, full.vertices[triangles])
    covered = ~np.isnan(places_mm[..., 0])
    tree = KDTree(sum(full.vertices[corner] for corner in full.triangles.T) / 3, balanced_tree=False)
    points_mm = places_mm[covered].astype(float)
    texture = np.zeros((side_px, side_px, 3), np.uint8)
    batches = np.array_split(points_mm, len(points_mm) // _BATCH + 1)
    texture[covered] = np.concatenate([_colours(full, tree, batch) for batch in batches])
    rows, columns = ndimage.distance_transform_edt(~covered, return_distances=False, return_indices=True)
    return texture[rows, columns]


def _colours(full: Scan, tree: KDTree, points_mm: Floats) -> Pixels:
    def closest(points: Floats, count: int) -> tuple[Ints, Floats, Floats]:
        candidates = tree.query(points, [*range(1, min(count, tree.n) + 1)])[1]
        return _closest(points, candidates, full.vertices, full.triangles)

    triangle, weights, gaps_mm = closest(points_mm, 1)
    if (far := gaps_mm > _CLOSE_MM).any():
        triangle[far], weights[far], _ = closest(points_mm[far], _FURTHER_CANDIDATES)
    colours, material = np.full((len(points_mm), 3), 0.8), full.material[triangle]
    for number, look in enumerate(full.looks):
        chosen = material == number
        if look.texture is not None:
            colours[chosen] = texels(look.texture, np.vecmat(weights[chosen], full.corner_uv[triangle[chosen]]))
        elif full.colours is not None:
            colours[chosen] = np.vecmat(weights[chosen], full.colours[full.triangles[triangle[chosen]]])
    return np.rint(255 * colours).astype(np.uint8)


@kernel
def _rasterise(places: Floats, corners_px: Floats, corners_mm: Floats) -> None:
    """Fill in the point of the surface at each texel. The texels at corners serve charts thinner than one."""
    last = len(places) - 1
    for triangle in range(len(corners_px)):
        for corner in range(3):
            x, y = round(corners_px[triangle, corner, 0]), round(corners_px[triangle, corner, 1])
            for axis in range(3):
                places[min(max(y, 0), last), min(max(x, 0), last), axis] = corners_mm[triangle, corner, axis]
    for triangle in range(len(corners_px)):
        flat, solid = corners_px[triangle], corners_mm[triangle]
        ax, ay, bx, by, cx, cy = flat[0, 0], flat[0, 1], flat[1, 0], flat[1, 1], flat[2, 0], flat[2, 1]
        area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
        for y in range(max(0, math.ceil(min(ay, by, cy))), min(last, math.floor(max(ay, by, cy))) + 1):
            for x in range(max(0, math.ceil(min(ax, bx, cx))), min(last, math.floor(max(ax, bx, cx))) + 1):
                b = ((x - ax) * (cy - ay) - (y - ay) * (cx - ax)) / area
                c = ((bx - ax) * (y - ay) - (by - ay) * (x - ax)) / area
                if b >= 0 and c >= 0 and b + c <= 1:
                    for axis in range(3):
                        places[y, x, axis] = (1 - b - c) * solid[0, axis] + b * solid[1, axis] + c * solid[2, axis]


@kernel
def _closest(points: Floats, candidates: Ints, vertices: Floats, triangles: Ints) -> tuple[Ints, Floats, Floats]:
    """For each point: the best of its candidate triangles, the weights of a point of it nearby, and the gap."""
    best, weights = np.zeros(len(points), np.int64), np.zeros((len(points), 3))
    gaps = np.full(len(points), np.inf)
    for point in range(len(points)):
        for triangle in candidates[point]:
            i, j, k = triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2]
            uu = uv = vv = pu = pv = 0.0
            for axis in range(3):
                u, v = vertices[j, axis] - vertices[i, axis], vertices[k, axis] - vertices[i, axis]
                p = points[point, axis] - vertices[i, axis]
                uu, uv, vv, pu, pv = uu + u * u, uv + u * v, vv + v * v, pu + p * u, pv + p * v
            determinant = max(uu * vv - uv * uv, 1e-30)
            b, c = (vv * pu - uv * pv) / determinant, (uu * pv - uv * pu) / determinant
            a, b, c = max(1 - b - c, 0.0), max(b, 0.0), max(c, 0.0)
            a, b, c = a / (a + b + c), b / (a + b + c), c / (a + b + c)
            squared = 0.0
            for axis in range(3):
                foot = a * vertices[i, axis] + b * vertices[j, axis] + c * vertices[k, axis]
                squared += (foot - points[point, axis]) ** 2
            if math.sqrt(squared) < gaps[point]:
                best[point], gaps[point] = triangle, math.sqrt(squared)
                weights[point, 0], weights[point, 1], weights[point, 2] = a, b, c
    return best, weights, gaps
