"""Where a fit puts the points in a sight, and how they move with its parameters.

A step has `RIGID` + modes numbers: a turn about the head's origin (radians) and a shift (millimetres), both along the
sight's axes, and then a change of each mode.
"""

import numpy as np

from mv3dclm.fit.simd import LANES, load, padded, splat, store, total
from mv3dclm.geometry.arrays import Floats, Ints, kernel
from mv3dclm.geometry.outline import CANDIDATES, candidate_shares, outward_directions
from mv3dclm.geometry.pose import Pose, product, rotation_from_vector
from mv3dclm.geometry.scheme import Scheme
from mv3dclm.geometry.shape import Fit, ShapeModel

RIGID = 6


def moved(seen: Fit, step: Floats) -> Fit:
    rotation, translation_mm, shape = _moved(seen.pose.rotation, seen.pose.translation_mm, seen.shape, step)
    return Fit(Pose(rotation, translation_mm), shape)


@kernel
def _moved(rotation: Floats, translation_mm: Floats, shape: Floats, step: Floats) -> tuple[Floats, Floats, Floats]:
    new_mm, new_shape = np.empty(3), np.empty(len(shape))
    for axis in range(3):
        new_mm[axis] = translation_mm[axis] + step[3 + axis]
    for mode in range(len(shape)):
        new_shape[mode] = shape[mode] + step[RIGID + mode]
    return product(rotation_from_vector(step[0], step[1], step[2]), rotation, False), new_mm, new_shape


class Projector:
    """The jaw's points lie on the visible outline."""

    def __init__(self, shape: ShapeModel, scheme: Scheme) -> None:
        outline = np.array(scheme.outline, np.intp)
        outward = outward_directions(shape.mean_mm[outline].astype(float)) if len(outline) else np.zeros((0, 3))
        modes_mm = padded(np.pad(shape.modes_mm, ((0, 0), (0, 0), (RIGID, 0))))  # Laid out as the rows of a Jacobian.
        self._model = shape.mean_mm, modes_mm, outline, outward

    def points_head_mm(self, fit: Fit) -> tuple[Floats, Floats]:
        """The (n, 3) fixed points, and the same with the jaw on the outline."""
        return _points(*self._model, fit.pose.rotation, fit.pose.translation_mm, fit.shape)[:2]

    def linearise(self, seen: Fit, distance_mm: float) -> tuple[Floats, Floats]:
        """The (n, 2) places, and their (n, 2, parameters) float32 Jacobian by a step, the outline's choice held."""
        return _linearise(*self._model, seen.pose.rotation, seen.pose.translation_mm, seen.shape, distance_mm)


@kernel
def _points(
    mean_mm: Floats, modes_mm: Floats, outline: Ints, outward: Floats, rotation: Floats, shift_mm: Floats, shape: Floats
) -> tuple[Floats, Floats, Floats]:
    weights = np.zeros(modes_mm.shape[2], np.float32)
    for mode in range(len(shape)):
        weights[RIGID + mode] = shape[mode]
    vertices_mm = np.empty(mean_mm.shape)
    for vertex in range(len(mean_mm)):
        for axis in range(3):
            offset_mm = splat(0.0)
            for at in range(0, len(weights), LANES):
                offset_mm = offset_mm + load(modes_mm, (3 * vertex + axis) * len(weights) + at) * load(weights, at)
            vertices_mm[vertex, axis] = mean_mm[vertex, axis] + total(offset_mm)
    count = len(mean_mm) - len(outline) * CANDIDATES
    tracks_mm = vertices_mm[count:].reshape(len(outline), CANDIDATES, 3)
    shares = candidate_shares(tracks_mm, outward, rotation, shift_mm)
    sliding_mm = vertices_mm[:count].copy()
    for track in range(len(outline)):
        for axis in range(3):
            sliding_mm[outline[track], axis] = 0
            for candidate in range(CANDIDATES):
                sliding_mm[outline[track], axis] += shares[track, candidate] * tracks_mm[track, candidate, axis]
    return vertices_mm[:count], sliding_mm, shares


@kernel
def _linearise(
    mean_mm: Floats,
    modes_mm: Floats,
    outline: Ints,
    outward: Floats,
    rotation: Floats,
    shift_mm: Floats,
    shape: Floats,
    distance_mm: float,
) -> tuple[Floats, Floats]:
    _, points_mm, shares = _points(mean_mm, modes_mm, outline, outward, rotation, shift_mm, shape)
    count, r = len(points_mm), rotation
    tracks = np.full(count, -1)
    for track in range(len(outline)):
        tracks[outline[track]] = track
    size, width = RIGID + len(shape), modes_mm.shape[2]
    places_mm, jacobian = np.empty((count, 2)), np.zeros(2 * count * size + LANES, np.float32)
    for point in range(count):
        a, b, c = points_mm[point, 0], points_mm[point, 1], points_mm[point, 2]
        x, y = r[0, 0] * a + r[0, 1] * b + r[0, 2] * c, r[1, 0] * a + r[1, 1] * b + r[1, 2] * c
        z = r[2, 0] * a + r[2, 1] * b + r[2, 2] * c
        zoom, track = distance_mm / (z + shift_mm[2]), tracks[point]
        for axis in range(2):
            places_mm[point, axis] = zoom * ((y if axis else x) + shift_mm[axis])
            by_x, by_y, by_z = zoom * (1 - axis), zoom * axis, -places_mm[point, axis] / (z + shift_mm[2])
            row = (2 * point + axis) * size
            for candidate in range(CANDIDATES if track >= 0 else 1):
                share = shares[track, candidate] if track >= 0 else 1.0
                if share > 1e-4:
                    vertex = count + track * CANDIDATES + candidate if track >= 0 else point
                    for own in range(3):
                        slope = splat(share * (by_x * r[0, own] + by_y * r[1, own] + by_z * r[2, own]))
                        for at in range(0, width, LANES):
                            change = slope * load(modes_mm, (3 * vertex + own) * width + at)
                            store(jacobian, row + at, load(jacobian, row + at) + change)
            rigid = y * by_z - z * by_y, z * by_x - x * by_z, x * by_y - y * by_x, by_x, by_y, by_z
            for parameter in range(RIGID):
                jacobian[row + parameter] = rigid[parameter]
    return places_mm, jacobian[:-LANES].reshape(count, 2, size)
