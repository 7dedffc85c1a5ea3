"""The shipped networks for another scheme or library, because a few heads cannot teach what a face looks like.

The start network's last layer is linear, so a linear map from its outputs to the new points folds into that layer.
"""

from collections.abc import Generator as Steps
from collections.abc import Sequence

import numpy as np
from scipy.linalg import block_diag

from mv3dclm.fit.convnet import Network
from mv3dclm.fit.networks import CROP_CORNER_PX, CROP_MM_PER_PX, CROP_PX, standardised_crop
from mv3dclm.geometry.arrays import Floats
from mv3dclm.model.values import Layer
from mv3dclm.synth.dataset import RenderedSet
from mv3dclm.training.degrading import degraded_cut
from mv3dclm.training.portraits import Portraits

FEW_PEOPLE = 30
_LOOKS = 3000
_SUREST_SHARE = 0.9  # The rest are mostly covered faces, whose large errors would swamp a least-squares fit.
_DISTANCE_PENALTY = 0.01  # Far points predict well on a few heads, and only on those.
_TURN_PENALTY = 0.01


def has_few_people(rendered: Sequence[RenderedSet]) -> bool:
    """The starter head does not count: alone, it is there to try out the whole of training."""
    return 0 < len({head.person for each in rendered for head in each.manifest.heads} - {"starter"}) < FEW_PEOPLE


def adapt_start_network(
    portraits: Portraits, shipped: tuple[Layer, ...], seed: int
) -> Steps[float, None, tuple[Layer, ...]]:
    rng, network, looks = np.random.default_rng(seed), Network(shipped), []
    for done, number in enumerate(rng.choice(np.flatnonzero(~portraits.held_out), _LOOKS).tolist()):
        portrait = portraits[number]
        sight = portrait.missed_sight(rng, 5, 0.06, 0.07)
        crop = degraded_cut(rng, portrait, sight, CROP_MM_PER_PX, CROP_CORNER_PX, (CROP_PX, CROP_PX))
        turn = sight.rotation.T @ portrait.pose.rotation[:, :2]
        looks.append((network(standardised_crop(crop)), turn.ravel(), sight.places_mm(portrait.rays)))
        yield done / _LOOKS
    outputs, turns, wanted_mm = (np.array(each, float) for each in zip(*looks, strict=True))
    sure = outputs[:, 0] >= np.quantile(outputs[:, 0], 1 - _SUREST_SHARE)
    matrix, offsets = output_map(outputs[sure], turns[sure], wanted_mm[sure])
    last = shipped[-1]
    return *shipped[:-1], Layer.of((last.weights * last.weight_steps) @ matrix, last.biases @ matrix + offsets)


def output_map(outputs: Floats, turns: Floats, wanted_mm: Floats) -> tuple[Floats, Floats]:
    """The matrix and offsets that take a start network's outputs to (looks, 6) turns and (looks, n, 2) places."""
    places_mm, log_deviations = np.moveaxis(outputs[:, 7:].reshape(len(outputs), 2, -1, 2), 1, 0)
    blends = np.array([_blend(places_mm, each) for each in wanted_mm.swapaxes(0, 1)])
    # A new point is in doubt when its sources are. Its own errors set the level, as Laplace's likelihood would.
    shares = np.abs(blends) / np.abs(blends).sum(axis=1, keepdims=True)
    levels = np.log((np.abs(blends @ places_mm - wanted_mm) * np.exp(-shares @ log_deviations)).mean(axis=0))
    turning, turn_offsets = _correction(outputs[:, 1:7], turns)
    matrix = block_diag(1, turning, *(np.kron(each.T, np.eye(2)) for each in (blends, shares)))
    return matrix, np.concatenate([[0], turn_offsets, np.zeros(levels.size), levels.ravel()])


def _blend(places_mm: Floats, wanted_mm: Floats) -> Floats:
    """The weights of (looks, m, 2) places that best give (looks, 2). They sum to 1, so that they hold anywhere."""
    apart_mm = (places_mm - wanted_mm[:, None]).mT.reshape(-1, places_mm.shape[1])
    gram = apart_mm.T @ apart_mm
    weights = np.linalg.solve(gram + _DISTANCE_PENALTY * np.diag(gram.diagonal()), np.ones(len(gram)))
    return weights / weights.sum()


def _correction(seen: Floats, wanted: Floats) -> tuple[Floats, Floats]:
    """The affine map between two shape models' turns. It stays the identity for turns that the set does not show."""
    centred, count = seen - seen.mean(axis=0), seen.shape[1]
    gram = centred.T @ centred + _TURN_PENALTY * len(seen) * np.eye(count)
    matrix = np.eye(count) + np.linalg.solve(gram, centred.T @ (wanted - seen))
    return matrix, (wanted - seen @ matrix).mean(axis=0)
