"""Leaving out triangles that cannot reach the picture. A software renderer pays dearly for each, seen or not."""

import math

import numpy as np

from mv3dclm.geometry.arrays import Floats, Ints, kernel

_SNAP_PX = 0.02  # OpenGL moves corners to a grid of 1/256 pixel.
_CLEARLY_BEHIND_MM = 1.0


@kernel
def on_screen(vertices_mm: Floats, clip_from_head: Floats, width: int, height: int, near_mm: float) -> Floats:
    """(v, 3) pixel x, y and inverse depth. The last is 0 for a vertex before the near plane."""
    m, screen = clip_from_head, np.zeros((len(vertices_mm), 3), np.float32)
    for vertex in range(len(screen)):
        x, y, z = vertices_mm[vertex, 0], vertices_mm[vertex, 1], vertices_mm[vertex, 2]
        depth_mm = m[3, 0] * x + m[3, 1] * y + m[3, 2] * z + m[3, 3]
        if depth_mm > near_mm:
            nearness = 1 / depth_mm
            screen[vertex, 0] = ((m[0, 0] * x + m[0, 1] * y + m[0, 2] * z + m[0, 3]) * nearness + 1) * width / 2 - 0.5
            screen[vertex, 1] = ((m[1, 0] * x + m[1, 1] * y + m[1, 2] * z + m[1, 3]) * nearness + 1) * height / 2 - 0.5
            screen[vertex, 2] = nearness
    return screen


@kernel
def _span(a: float, b: float, c: float, size: int) -> tuple[int, int]:
    return max(0, math.ceil(min(a, b, c) - _SNAP_PX)), min(size, math.floor(max(a, b, c) + _SNAP_PX) + 1)


@kernel
def draw_nearness(nearness: Floats, screen: Floats, triangles: Ints) -> None:
    """Raise the (h, w) inverse depths to those of the triangles that face the camera."""
    for triangle in range(len(triangles)):
        a, b, c = triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2]
        ax, ay, az = screen[a, 0], screen[a, 1], screen[a, 2]
        bx, by, cx, cy = screen[b, 0] - ax, screen[b, 1] - ay, screen[c, 0] - ax, screen[c, 1] - ay
        area = bx * cy - by * cx
        furthest = min(az, screen[b, 2], screen[c, 2])  # For the whole triangle, which errs on the safe side.
        if area >= 0 or furthest == 0:
            continue
        left, right = _span(ax, screen[b, 0], screen[c, 0], nearness.shape[1])
        top, bottom = _span(ay, screen[b, 1], screen[c, 1], nearness.shape[0])
        for y in range(top, bottom):
            dy = np.float32(y) - ay
            for x in range(left, right):
                dx = np.float32(x) - ax
                of_b, of_c = dx * cy - dy * cx, bx * dy - by * dx
                inside = (of_b <= 0) & (of_c <= 0) & (of_b + of_c >= area)
                nearness[y, x] = max(nearness[y, x], furthest * np.float32(inside))


@kernel
def unhidden(nearness: Floats, screen: Floats, triangles: Ints, two_sided: bool) -> tuple[Ints, Ints]:
    """The vertices of the triangles that may show, and those triangles, numbered by these vertices."""
    numbers, used = np.full(len(screen), -1, np.int32), np.empty(len(screen), np.int32)
    kept, kept_count, used_count = np.empty(triangles.shape, np.int32), 0, 0
    for triangle in range(len(triangles)):
        a, b, c = triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2]
        ax, ay, bx, by, cx, cy = screen[a, 0], screen[a, 1], screen[b, 0], screen[b, 1], screen[c, 0], screen[c, 1]
        shows = min(screen[a, 2], screen[b, 2], screen[c, 2]) == 0  # OpenGL clips it.
        if not shows and (two_sided or (bx - ax) * (cy - ay) - (by - ay) * (cx - ax) < _SNAP_PX):
            nearest = max(screen[a, 2], screen[b, 2], screen[c, 2])
            limit = nearest * (1 + _CLEARLY_BEHIND_MM * nearest)
            left, right = _span(ax, bx, cx, nearness.shape[1])
            top, bottom = _span(ay, by, cy, nearness.shape[0])
            while top < bottom and not shows:
                for x in range(left, right):
                    shows |= nearness[top, x] <= limit
                top += 1
        if shows:
            for corner in range(3):
                vertex = triangles[triangle, corner]
                if numbers[vertex] < 0:
                    numbers[vertex], used[used_count] = used_count, vertex
                    used_count += 1
                kept[kept_count, corner] = numbers[vertex]
            kept_count += 1
    return used[:used_count], kept[:kept_count]
