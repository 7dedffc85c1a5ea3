"""Making a placed scan fit to draw: cut down to the head, joined at its seams, and facing outwards."""

from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from mv3dclm.geometry.arrays import Bools, Ints
from mv3dclm.heads.shading import ShadowMap
from mv3dclm.importing.scan import UNDRAWN, Scan, area_normals, extent

_BUST_CENTRE_MM = (0, 0, 70)
_BUST_RADIUS_MM = 260.0
_DENSE_TRIANGLES = 60_000


def cropped(scan: Scan) -> Scan:
    """Without the body of an avatar, or the room around a person."""
    near = np.linalg.norm(scan.vertices - _BUST_CENTRE_MM, axis=1) < _BUST_RADIUS_MM
    return scan.only(near[scan.triangles].all(axis=1) & (scan.material != UNDRAWN))


def thinned(scan: Scan, cell: float) -> Scan:
    """A quick stand-in for drawing, in which a dense scan's vertices merge within cells of this side."""
    scan = scan.only(scan.material != UNDRAWN)
    used = np.flatnonzero(np.bincount(scan.triangles.ravel()))
    first = stand_in = np.arange(len(used))
    if len(scan.triangles) > _DENSE_TRIANGLES:
        cells = (
            np.floor((scan.vertices[used] - extent(scan.vertices[used])[0]) / cell)
            .clip(-(2**19), 2**19)
            .astype(np.int64)
        )
        _, first, stand_in = np.unique(cells @ (2**42, 2**21, 1), return_index=True, return_inverse=True)
    numbers = np.zeros(len(scan.vertices), int)
    numbers[used] = stand_in
    kept = used[first]
    colours = None if scan.colours is None else scan.colours[kept]
    return _renumbered(replace(scan, vertices=scan.vertices[kept], colours=colours, morphs={}), numbers)


def _renumbered(scan: Scan, stand_in: Ints) -> Scan:
    """With each vertex's stand-in at the corners, less the triangles that collapse."""
    triangles = stand_in[scan.triangles]
    return replace(scan, triangles=triangles).only((triangles != np.roll(triangles, 1, axis=1)).all(axis=1))


def welded(scan: Scan) -> tuple[Scan, Ints]:
    """Join the vertices that files split at seams, which would show as creases. Also returns each one's stand-in."""
    keys = np.column_stack([scan.vertices.round(4), np.zeros(len(scan.vertices))])
    for number, offsets in enumerate(scan.morphs.values()):  # Lips that touch differ in their morphs.
        keys[:, 3] += offsets.round(2) @ np.sqrt(3 * number + np.array([2, 3, 5]))
    _, first, same = np.unique((keys + 0.0).view("V32").ravel(), return_index=True, return_inverse=True)
    stand_in = first[same]
    return _renumbered(scan, stand_in), stand_in


def neighbours(triangles: Ints) -> tuple[Ints, Ints, Bools]:
    """The pairs of triangles that alone share an edge, and whether each pair is wound alike."""
    start, end = triangles.ravel().astype(np.int64), np.roll(triangles, -1, axis=1).ravel()
    edges = np.minimum(start, end) << 32 | np.maximum(start, end)
    order = np.argsort(edges)
    _, first, counts = np.unique(edges[order], return_index=True, return_counts=True)
    one, other = order[first[counts == 2]], order[first[counts == 2] + 1]
    return one // 3, other // 3, start[one] != start[other]


def groups(count: int, one: Ints, other: Ints) -> Ints:
    """The connected group of each of `count` things, given the pairs that are linked."""
    return connected_components(coo_array((np.ones(len(one), bool), (one, other)), (count, count)), directed=False)[1]


def facing_out(scan: Scan) -> Scan:
    """Wind each connected piece one way, such that what is seen from the front faces the front."""
    count = len(scan.triangles)
    one, other, alike = neighbours(scan.triangles)
    # Each triangle has two sides. Those that continue each other form the two sides of a piece.
    side = groups(2 * count, np.r_[one, one + count], np.r_[other + count * ~alike, other + count * alike])
    piece, sign = np.minimum(side[:count], side[count:]), np.where(side[:count] <= side[count:], 1, -1)

    normals = area_normals(scan.vertices, scan.triangles)
    centres_mm = scan.vertices[scan.triangles].mean(axis=1)
    front = ShadowMap(np.array([0, 0, -1.0]))
    front.add(scan.vertices, scan.triangles.astype(np.int32))
    on_face = np.linalg.norm(centres_mm, axis=1) < 90
    frontward = -normals[:, 2] * front.lit(centres_mm, np.zeros_like(centres_mm)) * on_face
    area = np.linalg.norm(normals, axis=1)
    votes = np.bincount(piece, sign * frontward)
    # A piece that hardly shows, such as the teeth, is taken to be wound like the face.
    like_the_face = np.bincount(piece, sign * area) * frontward.sum()
    flip = sign * np.where(np.abs(votes) > 0.1 * np.bincount(piece, area), votes, like_the_face)[piece] < 0
    return replace(
        scan,
        triangles=np.where(flip[:, None], scan.triangles[:, ::-1], scan.triangles),
        corner_uv=np.where(flip[:, None, None], scan.corner_uv[:, ::-1], scan.corner_uv),
    )
