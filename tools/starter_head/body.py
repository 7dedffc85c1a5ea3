"""The skin, the mouth's lining and the tongue, cut from MakeHuman's body and given their own texture layout."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from mv3dclm.geometry.arrays import Floats, Ints
from mv3dclm.heads.head import Anchors, Part
from tools.starter_head.makehuman import MakeHuman
from tools.starter_head.paint import ramp
from tools.starter_head.pieces import Piece, triangulate

# Points inside islands of MakeHuman's layout.
_HEAD_UV, _LINING_UV, _SOCKET_UVS = (0.8, 0.48), (0.84, 0.07), ((0.04, 0.59), (0.12, 0.59))
# The new layout, as (left, bottom, right, top).
_HEAD_BOX, _NECK_BOX = (0.005, 0.125, 0.995, 0.995), (0.005, 0.005, 0.8, 0.115)
SOCKET_BOX = (0.85, 0.005, 0.995, 0.115)


def below_neckline_mm(points_mm: Floats) -> Floats:
    """How far (..., 3) points lie under the cut, which rises over the shoulders and the back like a collar."""
    x, y, z = np.moveaxis(points_mm, -1, 0)
    return y - (170 - 0.005 * x**2 - 0.2 * (z - 70))


def body(source: MakeHuman, neutral_mm: Floats) -> tuple[Piece, Ints]:
    """The piece, and the MakeHuman number of each of its vertices."""
    kept = (below_neckline_mm(neutral_mm)[source.quads["body"]] < -1).any(axis=1)
    quads, quad_uv = source.quads["body"][kept], source.quad_uv["body"][kept]
    islands = _islands(quad_uv)

    def island_at(uv: tuple[float, float]) -> Ints:
        return islands[np.linalg.norm(quad_uv.mean(axis=1) - uv, axis=1).argmin()]

    head, lining = islands == island_at(_HEAD_UV), islands == island_at(_LINING_UV)
    sockets = np.isin(islands, [island_at(uv) for uv in _SOCKET_UVS])
    neck = ~(head | lining | sockets)
    quad_uv[head] = _fit(_enlarge_face(quad_uv[head]), _HEAD_BOX)
    quad_uv[neck] = _fit(quad_uv[neck], _NECK_BOX)
    quad_uv[sockets] = _fit(quad_uv[sockets], SOCKET_BOX)

    mouth = np.vstack([quads[lining], source.quads["helper-tongue"]])
    numbers = np.union1d(quads, mouth)
    binding = _trimmed(numbers, quads, neutral_mm)
    vertices_mm = _tucked(binding.on(neutral_mm))
    faces = {
        Part.SKIN: triangulate(vertices_mm, np.searchsorted(numbers, quads[~lining]), quad_uv[~lining]),
        Part.MOUTH: triangulate(vertices_mm, np.searchsorted(numbers, mouth)),
    }
    return Piece(vertices_mm, binding.on, faces), numbers


def _islands(quad_uv: Floats) -> Ints:
    corners = np.unique(quad_uv.reshape(-1, 2), axis=0, return_inverse=True)[1].reshape(-1, 4)
    edges = coo_array((np.ones(corners.size), (corners.ravel(), np.roll(corners, 1, axis=1).ravel())))
    return connected_components(edges)[1][corners[:, 0]]


def _enlarge_face(uv: Floats) -> Floats:
    """Stand the head's island upright, and squeeze the scalp in favour of the face."""
    across = uv[..., 1] - (uv[..., 1].min() + uv[..., 1].max()) / 2
    return np.stack([np.arcsinh(across / 0.06), -np.arcsinh((uv[..., 0] - 0.87) / 0.07)], axis=-1)


def _fit(uv: Floats, box: tuple[float, float, float, float]) -> Floats:
    return box[:2] + (uv - uv.min(axis=(0, 1))) / np.ptp(uv, axis=(0, 1)) * np.subtract(box[2:], box[:2])


def _tucked(vertices_mm: Floats) -> Floats:
    """Draw in the flare of the shoulders and the back, which would come through the renderer's collar."""
    outward_mm = (vertices_mm - [0, 0, 104]) * [1, 0, 1]
    excess = np.maximum(1 - 58 / np.linalg.norm(outward_mm, axis=1), 0)
    return vertices_mm - (0.7 * excess * ramp(below_neckline_mm(vertices_mm), -60, -20))[:, None] * outward_mm


def _trimmed(numbers: Ints, quads: Ints, neutral_mm: Floats) -> Anchors:
    """Anchors at the numbered vertices, with those under the neckline slid up to it, so that the rim has no steps."""
    depth_mm = below_neckline_mm(neutral_mm)
    vertices, weights = np.column_stack([numbers, numbers]), np.tile([1.0, 0.0], (len(numbers), 1))
    for row in np.flatnonzero(depth_mm[numbers] > 0):
        outer = numbers[row]
        around = quads[(quads == outer).any(axis=1)].ravel()
        around = around[depth_mm[around] < -1]
        inner = around[np.linalg.norm(neutral_mm[around] - neutral_mm[outer], axis=1).argmin()]
        share = depth_mm[outer] / (depth_mm[outer] - depth_mm[inner])
        vertices[row, 1], weights[row] = inner, (1 - share, share)
    return Anchors(vertices, weights)
