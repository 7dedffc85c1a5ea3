"""The 68 iBUG points as weighted MakeHuman vertices. They are model-labelled."""

import numpy as np

from mv3dclm.geometry.scheme import IBUG68
from mv3dclm.heads.head import Anchors
from tools.starter_head.makehuman import MakeHuman

# The midline and the subject's left; the right is their mirror image.
_WEIGHTS = {
    8: {5171: 0.4, 5225: 0.6},
    9: {11780: 0.45, 11831: 0.55},
    10: {11834: 0.17, 11900: 0.83},
    11: {11902: 0.56, 10366: 0.2, 7617: 0.24},
    12: {7457: 0.7, 7455: 0.3},
    13: {7456: 0.6, 11851: 0.31, 7612: 0.09},
    14: {7039: 0.48, 11854: 0.52},
    15: {11844: 0.61, 7572: 0.29, 11845: 0.1},
    16: {7575: 0.72, 12001: 0.14, 11997: 0.14},
    22: {7006: 0.32, 7001: 0.5, 6983: 0.18},
    23: {6997: 0.76, 7006: 0.24},
    24: {7004: 0.24, 7002: 0.16, 6996: 0.6},
    25: {7005: 0.71, 6998: 0.29},
    26: {7030: 0.39, 7031: 0.5, 7024: 0.11},
    27: {132: 1.0},
    28: {135: 0.5, 131: 0.5},
    29: {164: 0.8, 201: 0.2},
    30: {294: 0.6, 5054: 0.4},
    33: {317: 0.6, 343: 0.4},
    34: {7077: 0.5, 7076: 0.5},
    35: {7055: 0.43, 7096: 0.41, 7095: 0.16},
    42: {6850: 1.0},
    43: {6838: 1.0},
    44: {6784: 0.5, 6790: 0.5},
    45: {6805: 1.0},
    46: {6825: 0.6, 6820: 0.4},
    47: {6831: 1.0},
    51: {455: 1.0},
    52: {7210: 0.53, 7216: 0.17, 7215: 0.3},
    53: {11956: 0.39, 7207: 0.21, 7170: 0.4},
    54: {7182: 1.0},
    55: {7166: 1.0},
    56: {7235: 0.45, 7241: 0.55},
    57: {492: 1.0},
    62: {474: 0.4, 520: 0.6},
    63: {7227: 0.3, 7261: 0.7},
    64: {7189: 1.0},
    65: {7264: 0.5, 7265: 0.3, 7236: 0.2},
    66: {523: 1.0},
}


def ibug68(source: MakeHuman) -> Anchors:
    """(68, 3) anchors on MakeHuman's vertices."""
    vertices, weights = np.zeros((IBUG68.count, 3), int), np.zeros((IBUG68.count, 3))
    for point, shares in _WEIGHTS.items():
        pair, numbers = [IBUG68.mirror[point], point], np.resize(list(shares), 3)
        vertices[pair] = source.mirror[numbers], numbers
        weights[pair, : len(shares)] = list(shares.values())
    return Anchors(vertices, weights)
