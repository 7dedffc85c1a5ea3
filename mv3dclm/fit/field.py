"""The edges of a local neural field.

With Σ⁻¹ = 2(A + B + C) = 2Σα · M, the field's mean μ = Σd is M⁻¹ times the neurons' weighted mean. M depends only on
the window and on β and γ over Σα, which all the experts of a view and scale share.
"""

from functools import cache

import numpy as np

from mv3dclm.geometry.arrays import Floats

_SPARSITY_EDGES_APART = (4, 6)


@cache
def edge_matrices(window_px: int) -> Floats:
    """(3, window², window²): the quadratic forms of direct neighbours, of diagonal neighbours and of sparsity."""
    places = np.indices((window_px, window_px)).reshape(2, -1)
    apart = np.abs(places[:, :, None] - places[:, None])
    steps = apart.sum(axis=0)
    nearest, furthest = _SPARSITY_EDGES_APART
    linked = np.array([steps == 1, (apart == 1).all(axis=0), (steps >= nearest) & (steps <= furthest)], float)
    degrees = linked.sum(axis=2)[:, :, None] * np.eye(window_px**2)
    return np.asarray(degrees + np.array([-1, -1, 1])[:, None, None] * linked)  # (yᵢ - yⱼ)², twice, and (yᵢ + yⱼ)².


def spreading(edges: Floats, window_px: int) -> Floats:
    """M⁻¹, in float32."""
    return np.linalg.inv(np.eye(window_px**2) + np.tensordot(edges, edge_matrices(window_px), 1)).astype(np.float32)
