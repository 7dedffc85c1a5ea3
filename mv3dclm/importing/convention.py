"""Where the iBUG convention puts each point, relative to the ICT head's own landmark vertices."""

import numpy as np

from mv3dclm.geometry.arrays import Floats, Ints
from mv3dclm.geometry.scheme import IBUG68
from mv3dclm.heads.anchoring import nearest_on_surface
from mv3dclm.heads.head import Anchors

# Millimetres in the head's frame, for the picture-left and middle points. `docs/model-card.md` gives the method.
_SHIFTS_MM: dict[int, tuple[float, float, float]] = {}
_NEIGHBOURHOOD_RINGS = 9


def ibug_landmarks(features: Anchors, vertices_mm: Floats, skin_triangles: Ints) -> Anchors:
    """Slide the features along the skin to the conventional places."""
    wanted_mm = features.on(vertices_mm)
    for point, (x, y, z) in _SHIFTS_MM.items():
        wanted_mm[point] += (x, y, z)
        if IBUG68.mirror[point] != point:
            wanted_mm[IBUG68.mirror[point]] += (-x, y, z)
    moved = [
        nearest_on_surface(wanted[None], vertices_mm, _connected(start, skin_triangles, len(vertices_mm)))
        for wanted, start in zip(wanted_mm, features.vertices, strict=True)
    ]
    return Anchors(np.concatenate([each.vertices for each in moved]), np.concatenate([each.weights for each in moved]))


def _connected(start: Ints, triangles: Ints, vertex_count: int) -> Ints:
    """The triangles a few edges from some vertices. Mere distance would let a point hop to the other lip."""
    reached = np.zeros(vertex_count, bool)
    reached[start] = True
    for _ in range(_NEIGHBOURHOOD_RINGS):
        near = triangles[reached[triangles].any(axis=1)]
        reached[near] = True
    return near
