"""Normals, and which vertices a distant light reaches."""

import math

import numpy as np

from mv3dclm.geometry.arrays import Floats, Ints, kernel
from mv3dclm.geometry.pose import rotation_towards

_MAP_PX = 160
_MAP_SPAN_MM = 360.0
_SKY_DIRECTIONS = 96


@kernel
def vertex_normals(vertices: Floats, triangles: Ints) -> Floats:
    """(v, 3) unit normals, weighted by area."""
    normals = np.zeros((len(vertices), 3), np.float32)
    for triangle in range(len(triangles)):
        a, b, c = triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2]
        for axis in range(3):
            i, j = (axis + 1) % 3, (axis + 2) % 3
            part = (vertices[b, i] - vertices[a, i]) * (vertices[c, j] - vertices[a, j])
            part -= (vertices[b, j] - vertices[a, j]) * (vertices[c, i] - vertices[a, i])
            normals[a, axis] += part
            normals[b, axis] += part
            normals[c, axis] += part
    for vertex in range(len(normals)):
        length = math.sqrt(normals[vertex, 0] ** 2 + normals[vertex, 1] ** 2 + normals[vertex, 2] ** 2) + 1e-20
        for axis in range(3):
            normals[vertex, axis] /= length
    return normals


def _in_light_frame(points_mm: Floats, to_light: Floats) -> Floats:
    frame = rotation_towards(*map(float, to_light)) * (_MAP_PX / _MAP_SPAN_MM)
    return points_mm.astype(np.float32) @ frame.astype(np.float32) + np.float32(_MAP_PX / 2)


@kernel
def _draw_heights(heights: Floats, points: Floats, triangles: Ints) -> None:
    for triangle in range(len(triangles)):
        a, b, c = triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2]
        ax, ay, bx, by, cx, cy = points[a, 0], points[a, 1], points[b, 0], points[b, 1], points[c, 0], points[c, 1]
        area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
        if area == 0:
            continue
        for y in range(max(0, math.ceil(min(ay, by, cy))), min(_MAP_PX, math.floor(max(ay, by, cy)) + 1)):
            for x in range(max(0, math.ceil(min(ax, bx, cx))), min(_MAP_PX, math.floor(max(ax, bx, cx)) + 1)):
                of_b = ((x - ax) * (cy - ay) - (y - ay) * (cx - ax)) / area
                of_c = ((bx - ax) * (y - ay) - (by - ay) * (x - ax)) / area
                if of_b >= 0 and of_c >= 0 and of_b + of_c <= 1:
                    height = points[a, 2] + of_b * (points[b, 2] - points[a, 2]) + of_c * (points[c, 2] - points[a, 2])
                    heights[y, x] = max(heights[y, x], height)


@kernel
def _lit_shares(heights: Floats, points: Floats, spread_px: float) -> Floats:
    shares = np.zeros(len(points), np.float32)
    for vertex in range(len(points)):
        for dx, dy in ((-1.0, -0.4), (0.4, -1.0), (1.0, 0.4), (-0.4, 1.0), (0.0, 0.0)):
            x = min(max(int(points[vertex, 0] + dx * spread_px + 0.5), 0), _MAP_PX - 1)
            y = min(max(int(points[vertex, 1] + dy * spread_px + 0.5), 0), _MAP_PX - 1)
            buried = (heights[y, x] - points[vertex, 2]) / (1 + 1.5 * spread_px)
            shares[vertex] += 0.2 * min(max(1.5 - buried, 0.0), 1.0)
    return shares


class ShadowMap:
    """The heights of meshes around the head's origin, as a distant light sees them."""

    def __init__(self, to_light: Floats, softness_mm: float = 0.0) -> None:
        self._to_light = to_light
        self._spread_px = softness_mm * _MAP_PX / _MAP_SPAN_MM
        self._heights = np.full((_MAP_PX, _MAP_PX), -1e6, np.float32)

    def add(self, vertices_mm: Floats, triangles: Ints) -> None:
        _draw_heights(self._heights, _in_light_frame(vertices_mm, self._to_light), triangles)

    def lit(self, vertices_mm: Floats, normals: Floats) -> Floats:
        """(v,) shares of the light, from 0 to 1."""
        lifted_mm = vertices_mm + np.float32(1.5) * normals  # Or a slanted surface shadows itself.
        return _lit_shares(self._heights, _in_light_frame(lifted_mm, self._to_light), self._spread_px)


def openness(vertices_mm: Floats, triangles: Ints) -> Floats:
    """Ambient occlusion: for each vertex, the cosine-weighted share of the sky that the mesh leaves open."""
    vertices_mm, triangles = vertices_mm.astype(np.float32), triangles.astype(np.int32)
    normals = vertex_normals(vertices_mm, triangles)
    height = np.linspace(-1, 1, _SKY_DIRECTIONS + 2)[1:-1]
    turn = np.arange(_SKY_DIRECTIONS) * math.pi * (3 - math.sqrt(5))
    sky = np.column_stack([np.sqrt(1 - height**2) * np.cos(turn), np.sqrt(1 - height**2) * np.sin(turn), height])
    reached, facing = np.zeros(len(normals)), np.full(len(normals), 1e-9)
    for direction in sky:
        shadows = ShadowMap(direction)
        shadows.add(vertices_mm, triangles)
        cosine = np.maximum(normals @ direction, 0)
        reached += cosine * shadows.lit(vertices_mm, normals)
        facing += cosine
    return reached / facing
