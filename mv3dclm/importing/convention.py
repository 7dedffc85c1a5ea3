"""Where the iBUG convention puts each point, relative to the ICT head's own landmark vertices."""

import numpy as np

from mv3dclm.geometry.arrays import Floats, Ints
from mv3dclm.geometry.scheme import IBUG68
from mv3dclm.heads.anchoring import nearest_on_surface
from mv3dclm.heads.head import Anchors

# Millimetres across and down, for one point of each mirror pair. `docs/model-card.md` gives the method.
_SHIFTS_MM = {
    0: (-1.5, 2.9),
    1: (-1.1, 2.5),
    2: (-1.2, 4.4),
    3: (-1.2, 5.5),
    4: (-2.6, 1.0),
    5: (-4.0, -2.1),
    6: (-1.9, 0.5),
    7: (-1.2, 4.2),
    8: (0.0, 3.2),
    17: (-1.6, -2.3),
    18: (-0.2, -2.2),
    19: (0.8, -3.6),
    20: (0.8, -2.7),
    21: (1.0, -1.4),
    27: (0.0, -1.0),
    28: (0.0, -0.4),
    29: (0.0, 1.8),
    30: (0.0, 1.1),
    31: (-0.9, -2.6),
    32: (-1.4, -1.5),
    33: (0.0, 0.7),
    36: (1.1, -0.1),
    37: (3.2, -0.4),
    38: (1.6, 0.3),
    39: (-1.2, -0.3),
    40: (-1.7, 0.6),
    41: (0.8, 0.3),
    48: (0.6, 0.2),
    49: (2.1, 1.3),
    50: (1.4, 0.9),
    51: (0.0, 2.2),
    55: (-2.7, 2.2),
    56: (-3.9, 1.7),
    57: (0.0, 0.4),
    60: (1.7, 0.4),
    61: (4.8, 0.5),
    62: (0.0, 0.4),
    65: (-4.7, 1.1),
    66: (0.0, 0.5),
}
_NEIGHBOURHOOD_RINGS = 9


def ibug_landmarks(features: Anchors, vertices_mm: Floats, skin_triangles: Ints) -> Anchors:
    """Slide the features along the skin to the conventional places."""
    wanted_mm = features.on(vertices_mm)
    for point, (x, y) in _SHIFTS_MM.items():
        wanted_mm[point] += (x, y, 0)
        if IBUG68.mirror[point] != point:
            wanted_mm[IBUG68.mirror[point]] += (-x, y, 0)
    moved = []
    for point, start in enumerate(features.vertices):
        # The shifts were seen from the front, so depth may give way. On the jaw it would give way without end.
        squash = np.array([1, 1, 1 if point in IBUG68.outline else 0.5])
        near = _connected(start, skin_triangles, len(vertices_mm))
        moved.append(nearest_on_surface(wanted_mm[point, None] * squash, vertices_mm * squash, near))
    return Anchors(np.concatenate([each.vertices for each in moved]), np.concatenate([each.weights for each in moved]))


def _connected(start: Ints, triangles: Ints, vertex_count: int) -> Ints:
    """The triangles a few edges from some vertices. Mere distance would let a point hop to the other lip."""
    reached = np.zeros(vertex_count, bool)
    reached[start] = True
    for _ in range(_NEIGHBOURHOOD_RINGS):
        near = triangles[reached[triangles].any(axis=1)]
        reached[near] = True
    return near
