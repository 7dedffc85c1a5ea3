"""The jaw's second meaning: the visible outline.

Each outline point has a track of candidates on the surface, from its fixed place (candidate 0) towards the front of
the face. The one that sticks out furthest, as the camera sees it, lies on the outline.
"""

import math

import numpy as np

from mv3dclm.geometry.arrays import Floats, kernel
from mv3dclm.geometry.pose import Pose, rotation_towards

CANDIDATES = 8
_SOFTNESS_MM = 0.7  # Near ties are blended, so that a point glides along its track instead of hopping.


def outward_directions(jaw_head_mm: Floats) -> Floats:
    """For (m, 3) points in order along the jaw, the (m, 3) unit directions out of the face, seen from the front."""
    along = np.gradient(jaw_head_mm[:, :2], axis=0)
    # Flattened, because the outline of a turned face keeps each point at about its own height.
    outward = np.column_stack([-along[:, 1], 0.5 * along[:, 0], np.zeros(len(along))])
    outward *= np.sign(np.sum(outward * (jaw_head_mm - jaw_head_mm.mean(axis=0))))
    return outward / np.linalg.norm(outward, axis=1, keepdims=True)


@kernel
def candidate_shares(candidates_mm: Floats, outward: Floats, rotation: Floats, translation_mm: Floats) -> Floats:
    """The (m, c) weights, each row summing to 1, that blend (m, c, 3) candidates into the outline's points."""
    camera_mm = np.zeros(3)  # In the head's frame.
    for axis in range(3):
        for other in range(3):
            camera_mm[axis] -= rotation[other, axis] * translation_mm[other]
    shares = np.empty(candidates_mm.shape[:2])
    for point in range(len(shares)):
        fixed = candidates_mm[point, 0]
        turn = rotation_towards(fixed[0] - camera_mm[0], fixed[1] - camera_mm[1], fixed[2] - camera_mm[2])
        furthest, total = -1e9, 0.0
        for candidate in range(shares.shape[1]):
            reach = 0.0
            for axis in range(3):
                direction = turn[axis, 0] * outward[point, 0] + turn[axis, 1] * outward[point, 1]
                reach += direction * candidates_mm[point, candidate, axis]
            shares[point, candidate] = reach
            furthest = max(furthest, reach)
        for candidate in range(shares.shape[1]):
            shares[point, candidate] = math.exp((shares[point, candidate] - furthest) / _SOFTNESS_MM)
            total += shares[point, candidate]
        for candidate in range(shares.shape[1]):
            shares[point, candidate] /= total
    return shares


def outline_points(candidates_head_mm: Floats, pose: Pose) -> Floats:
    """The (m, 3) points of the head that lie on its visible outline."""
    candidates = np.ascontiguousarray(candidates_head_mm, float)
    shares = candidate_shares(candidates, outward_directions(candidates[:, 0]), pose.rotation, pose.translation_mm)
    return np.einsum("mc,mck->mk", shares, candidates)
