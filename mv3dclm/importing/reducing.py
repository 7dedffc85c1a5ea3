"""Fewer triangles, by edge collapses in order of quadric error (Garland and Heckbert, 1997).

A vertex collapses into a neighbour, which stays where it is. So morphs and landmarks keep their vertex numbers.
"""

import math

import numpy as np

from mv3dclm.geometry.arrays import Floats, Ints, kernel

_EVENNESS = 0.003  # The cost of moving along the surface. Light is summed per vertex, so flat skin needs some too.
_RIM_WEIGHT = 20.0
_SHARE_PER_ROUND = 0.4


def reduced(vertices_mm: Floats, triangles: Ints, count: int, importance: Floats, kept: Ints) -> tuple[Ints, Ints]:
    """About `count` triangles, or more if no edge can go, and the triangle that each once was.

    Errors at each vertex weigh by its `importance`, and the vertices `kept` stay.
    """
    vertices_mm, triangles = np.ascontiguousarray(vertices_mm, float), triangles.astype(np.int64)
    origins, locked = np.arange(len(triangles)), np.zeros(len(vertices_mm), bool)
    locked[kept] = True
    quadrics = _quadrics(vertices_mm, triangles, *_fans(triangles, len(vertices_mm))) * importance[:, None]
    stuck = np.zeros(len(vertices_mm))
    idle_rounds = 0
    while len(triangles) > count and idle_rounds < 4:
        starts, fans = _fans(triangles, len(vertices_mm))
        costs = _costs(vertices_mm, triangles, quadrics) * 2**stuck  # Or the stuck ones would fill every round.
        free = np.flatnonzero(np.isfinite(costs) & ~locked)
        queue = free[np.argsort(costs[free])][: math.ceil(len(free) * (1 if idle_rounds else _SHARE_PER_ROUND))]
        _collapse(vertices_mm, triangles, quadrics, starts, fans, queue, stuck, len(triangles) - count)
        whole = triangles[:, 0] >= 0
        idle_rounds = idle_rounds + 1 if whole.all() else 0
        triangles, origins = triangles[whole], origins[whole]
    return triangles, origins


@kernel
def _fans(triangles: Ints, vertex_count: int) -> tuple[Ints, Ints]:
    """`fans[starts[v] : starts[v + 1]]` are the triangles at vertex v."""
    starts, fans = np.zeros(vertex_count + 2, np.int64), np.empty(triangles.size, np.int64)
    for vertex in triangles.ravel():
        starts[vertex + 2] += 1
    for at in range(2, len(starts)):
        starts[at] += starts[at - 1]
    for corner, vertex in enumerate(triangles.ravel()):
        fans[starts[vertex + 1]] = corner // 3
        starts[vertex + 1] += 1
    return starts, fans


@kernel
def _normal(points: Floats, a: int, b: int, c: int) -> tuple[float, float, float]:
    ux, uy, uz = points[b, 0] - points[a, 0], points[b, 1] - points[a, 1], points[b, 2] - points[a, 2]
    vx, vy, vz = points[c, 0] - points[a, 0], points[c, 1] - points[a, 1], points[c, 2] - points[a, 2]
    return uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx


@kernel
def _has(triangles: Ints, triangle: int, vertex: int) -> bool:
    return triangles[triangle, 0] == vertex or triangles[triangle, 1] == vertex or triangles[triangle, 2] == vertex


@kernel
def _add_plane(quadrics: Floats, points: Floats, vertex: int, x: float, y: float, z: float, weight: float) -> None:
    d = -(x * points[vertex, 0] + y * points[vertex, 1] + z * points[vertex, 2])
    weight /= x * x + y * y + z * z + 1e-60
    for term, value in enumerate((x * x, y * y, z * z, x * y, x * z, y * z, x * d, y * d, z * d, d * d)):
        quadrics[vertex, term] += weight * value


@kernel
def _error(q: Floats, points: Floats, vertex: int, at: int) -> float:
    x, y, z = points[at, 0], points[at, 1], points[at, 2]
    mixed = q[vertex, 3] * x * y + q[vertex, 4] * x * z + q[vertex, 5] * y * z
    linear = q[vertex, 6] * x + q[vertex, 7] * y + q[vertex, 8] * z
    return q[vertex, 0] * x * x + q[vertex, 1] * y * y + q[vertex, 2] * z * z + 2 * (mixed + linear) + q[vertex, 9]


@kernel
def _quadrics(points: Floats, triangles: Ints, starts: Ints, fans: Ints) -> Floats:
    quadrics = np.zeros((len(points), 10))
    for vertex in range(len(points)):
        total = 0.0
        for triangle in fans[starts[vertex] : starts[vertex + 1]]:
            x, y, z = _normal(points, triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2])
            area = math.sqrt(x * x + y * y + z * z)
            total += area
            _add_plane(quadrics, points, vertex, x, y, z, area)
            for corner in range(3):
                other, sharing = triangles[triangle, corner], 0
                for at in range(starts[vertex], starts[vertex + 1]):
                    sharing += _has(triangles, fans[at], other)
                if sharing == 1 and other != vertex:  # A rim keeps its line.
                    u, v = points[other, 0] - points[vertex, 0], points[other, 1] - points[vertex, 1]
                    w = points[other, 2] - points[vertex, 2]
                    _add_plane(
                        quadrics, points, vertex, v * z - w * y, w * x - u * z, u * y - v * x, _RIM_WEIGHT * area
                    )
        for x, y, z in ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)):
            _add_plane(quadrics, points, vertex, x, y, z, _EVENNESS * total)
    return quadrics


@kernel
def _costs(points: Floats, triangles: Ints, quadrics: Floats) -> Floats:
    """The least error with which each vertex could go."""
    costs = np.full(len(points), np.inf)
    for triangle in range(len(triangles)):
        for corner in range(3):
            vertex, other = triangles[triangle, corner], triangles[triangle, (corner + 1) % 3]
            costs[vertex] = min(costs[vertex], max(_error(quadrics, points, vertex, other), 1e-12))
    return costs


@kernel
def _can_collapse(points: Floats, triangles: Ints, fan: Ints, other_fan: Ints, vertex: int, other: int) -> bool:
    """Whether no triangle folds over, and the surface is not pinched."""
    pinches = 0
    for triangle in fan:
        if _has(triangles, triangle, other):
            continue
        a, b, c = triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2]
        x, y, z = _normal(points, a, b, c)
        u, v, w = _normal(points, other if a == vertex else a, other if b == vertex else b, other if c == vertex else c)
        if x * u + y * v + z * w < 0.3 * math.sqrt((x * x + y * y + z * z) * (u * u + v * v + w * w + 1e-12)):
            return False
        for corner in (a, b, c):
            joined = beside_edge = False
            for far in other_fan:
                if corner != vertex and _has(triangles, far, corner):
                    joined, beside_edge = True, beside_edge or _has(triangles, far, vertex)
            pinches += joined and not beside_edge
    return pinches == 0


@kernel
def _collapse(
    points: Floats, triangles: Ints, quadrics: Floats, starts: Ints, fans: Ints, queue: Ints, stuck: Floats, excess: int
) -> None:
    """Collapse those of the queue whose surroundings are still as they were. Triangles that vanish become -1."""
    changed, grown = np.zeros(len(points), np.bool_), np.zeros(len(points), np.bool_)
    for vertex in queue:
        if changed[vertex] or excess <= 0:
            continue
        fan = fans[starts[vertex] : starts[vertex + 1]]
        best, least = -1, np.inf
        for triangle in fan:
            for corner in range(3):
                other = triangles[triangle, corner]
                error = _error(quadrics, points, vertex, other)
                if other == vertex or error >= least:
                    continue
                if _can_collapse(points, triangles, fan, fans[starts[other] : starts[other + 1]], vertex, other):
                    best, least = other, error
        if best < 0:
            stuck[vertex] = min(stuck[vertex] + 1, 60)
            continue
        if grown[best]:  # Its fan is out of date, so the checks were too.
            continue
        for term in range(10):
            quadrics[best, term] += quadrics[vertex, term]
        for triangle in fan:
            vanishes = _has(triangles, triangle, best)
            for corner in range(3):
                changed[triangles[triangle, corner]] = True
                if triangles[triangle, corner] == vertex:
                    triangles[triangle, corner] = best
            if vanishes:
                triangles[triangle] = -1
                excess -= 1
        grown[best] = True
