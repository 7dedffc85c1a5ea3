"""Tying points to the skin of a placed scan of any size."""

import numpy as np
from scipy.spatial import KDTree

from mv3dclm.geometry.arrays import Floats, Ints
from mv3dclm.heads.anchoring import nearest_on_surface
from mv3dclm.heads.head import Anchors, Part
from mv3dclm.importing.scan import Scan
from mv3dclm.importing.tidying import groups, welded

_NEAR_VERTICES = 32
_DETOUR_MM = 4.0
# Each point of the lips' inner edge, and the points on the outer edge of its own lip and of the other.
_LIPS = {61: (50, 58), 62: (51, 57), 63: (52, 56), 65: (56, 52), 66: (57, 51), 67: (58, 50)}


class Skin:
    def __init__(self, vertices_mm: Floats, triangles: Ints) -> None:
        self._vertices_mm, self._triangles = vertices_mm, triangles
        self._used = np.flatnonzero(np.bincount(triangles.ravel()))
        self._tree = KDTree(vertices_mm[self._used], balanced_tree=False)

    def around(self, points_mm: Floats) -> Ints:
        """The (t, 3) triangles near any of (n, 3) points."""
        near = np.zeros(len(self._vertices_mm), bool)
        near[self._used[self._tree.query(points_mm, min(_NEAR_VERTICES, self._tree.n))[1]]] = True
        return self._triangles[near[self._triangles].any(axis=1)]

    def nearest(self, points_mm: Floats) -> tuple[Anchors, Floats]:
        """The closest point of the skin to each of (n, 3) points, and its distance in millimetres."""
        anchors = nearest_on_surface(points_mm, self._vertices_mm, self.around(points_mm))
        return anchors, np.linalg.norm(anchors.on(self._vertices_mm) - points_mm, axis=1)


def features_on(scan: Scan, points_mm: Floats) -> Anchors:
    """Anchor 68 iBUG points that lie near the skin. Where morphs will part what touches, each keeps to its own part."""
    scan = welded(scan)[0] if scan.morphs else scan
    triangles = scan.triangles[scan.of_part(Part.SKIN)]
    skin = Skin(scan.vertices, triangles)
    anchors, gaps_mm = skin.nearest(points_mm)
    if not scan.morphs:
        return anchors

    def move(point: int, among: Ints) -> None:
        if len(among):
            other = nearest_on_surface(points_mm[[point]], scan.vertices, among)
            if np.linalg.norm(other.on(scan.vertices) - points_mm[point]) < gaps_mm[point] + _DETOUR_MM:
                anchors.vertices[point], anchors.weights[point] = other.vertices[0], other.weights[0]

    # Eyeballs and teeth are pieces of their own, whatever their material is called.
    piece = groups(len(scan.vertices), triangles[:, :2].ravel(), triangles[:, 1:].ravel())
    face = np.bincount(piece[anchors.vertices[:, 0]]).argmax()
    on_face = Skin(scan.vertices, triangles[piece[triangles[:, 0]] == face])
    for point in np.flatnonzero(piece[anchors.vertices[:, 0]] != face).tolist():
        move(point, on_face.around(points_mm[[point]]))
    for point, outer in _LIPS.items():
        near = on_face.around(points_mm[[point]])
        apart_mm = [each[near].mean(axis=1) - anchors[list(outer)].on(each)[:, None] for each in scan.morphs.values()]
        unlike_own, unlike_other = np.square(apart_mm).sum(axis=(0, 3))
        move(point, near[unlike_own <= unlike_other])
    return anchors
