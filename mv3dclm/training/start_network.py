"""Training the 64×64 network that gives a rough pose and shape and says whether a face is there."""

import math
from collections.abc import Generator as Steps
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import nn
from torch.nn import functional

from mv3dclm.fit.networks import CROP_CORNER_PX, CROP_MM_PER_PX, CROP_PX, Detector, standardised_crop
from mv3dclm.fit.sight import Sight
from mv3dclm.geometry.arrays import Floats, Ints, Pixels
from mv3dclm.geometry.pose import rotation_from_vector
from mv3dclm.model.values import Layer
from mv3dclm.training.decoys import Decoy, find_decoys
from mv3dclm.training.degrading import degraded, degraded_cut
from mv3dclm.training.descent import Batch, descend
from mv3dclm.training.layers import Output, convolutions, stored
from mv3dclm.training.portraits import Portraits

_PLAN = ((16, 2), (32, 2), (32, 1), (64, 2), (64, 1), (64, 1), (128, 2), (128, 1))
_HIDDEN = 256
_FACES, _OTHERS = 136, 24
_DECOYS, _DECOY_PICTURES = 16, 32
EARLY_SHARE = 0.3
"""Of the steps, which go without decoys, so that the detector can be trained meanwhile."""
_CROP = CROP_MM_PER_PX, CROP_CORNER_PX, (CROP_PX, CROP_PX)


def _network(points_mm: Floats) -> nn.Sequential:
    coordinates = 2 * len(points_mm)
    scales = [2.0] + [0.5] * 6 + [8.0] * coordinates + [0.5] * coordinates
    offsets = [2.0, 1, 0, 0, 1, 0, 0, *points_mm[:, :2].ravel().tolist()] + [2.5] * coordinates
    dense = nn.Flatten(), nn.Linear(_PLAN[-1][0] * (CROP_PX // 16) ** 2, _HIDDEN), nn.ReLU()
    return nn.Sequential(*convolutions(_PLAN), *dense, Output(_HIDDEN, scales, offsets, is_dense=True))


def _no_face(rng: Generator, portraits: Portraits, number: int) -> Pixels:
    """Scenery, or a head that is far off centre, far too large or upside down."""
    kind = rng.random()
    if kind < 0.55:
        return degraded(rng, portraits.scenery_cut(rng, CROP_PX), CROP_MM_PER_PX)
    portrait = portraits[number]
    sight = portrait.missed_sight(rng, 10, 0.2, 0.6)
    if kind < 0.62:
        shift_mm, zoom, roll_rad = 0.0, 1.0, math.pi
    else:
        shift_mm, zoom, roll_rad = (rng.uniform(100, 140), 1.3, 0.0) if kind < 0.8 else (rng.uniform(0, 110), 3.0, 0.0)
    heading, turn_rad = rng.uniform(0, 2 * math.pi), shift_mm / sight.distance_mm
    turn = rotation_from_vector(turn_rad * math.cos(heading), turn_rad * math.sin(heading), roll_rad)
    return degraded_cut(rng, portrait, Sight(sight.rotation @ turn, sight.distance_mm * zoom), *_CROP)


def _decoy(rng: Generator, decoy: Decoy) -> Pixels:
    """With some play, because a second look moves."""
    sight = decoy.candidate.sight(decoy.portrait.picture)
    turn = rotation_from_vector(*(rng.normal(0, (8 / sight.distance_mm, 8 / sight.distance_mm, 0.15))).tolist())
    return degraded_cut(rng, decoy.portrait, Sight(sight.rotation @ turn, sight.distance_mm), *_CROP)


def _batch(portraits: Portraits, numbers: Ints, detector: Detector | None, rng: Generator) -> Batch:
    crops, turns, places_mm = [], [], []
    for number, miss in zip(rng.choice(numbers, _FACES).tolist(), rng.random(_FACES).tolist(), strict=True):
        portrait = portraits[number]
        if rng.random() < 0.1:
            portrait = portraits.occluded(rng, portrait)
        # Mostly as near as the last frame or a first look leaves it; at times as far as a detection or a jerk.
        sight = portrait.missed_sight(rng, *((5, 0.06, 0.07) if miss < 0.65 else (16, 0.15, 0.28)))
        crops.append(degraded_cut(rng, portrait, sight, *_CROP))
        turns.append(sight.rotation.T @ portrait.pose.rotation[:, :2])
        places_mm.append(sight.places_mm(portrait.rays))
    if detector:
        crops += [
            _decoy(rng, each) for each in find_decoys(rng, portraits, numbers, detector, _DECOY_PICTURES)[:_DECOYS]
        ]
    others = rng.choice(numbers, _FACES + _OTHERS - len(crops)).tolist()
    crops += [_no_face(rng, portraits, number) for number in others]
    pictures = np.array([standardised_crop(crop) for crop in crops])[:, None]
    return pictures, np.array(turns, np.float32), np.array(places_mm, np.float32)


def _loss(outputs: torch.Tensor, turns: torch.Tensor, places_mm: torch.Tensor) -> torch.Tensor:
    is_face = (torch.arange(len(outputs), device=outputs.device) < _FACES).float()
    presence = functional.binary_cross_entropy_with_logits(outputs[:, 0], is_face)
    turning = (outputs[:_FACES, 1:7] - turns.flatten(1)).norm(dim=1).mean()
    guessed_mm, log_deviations = outputs[:_FACES, 7:].chunk(2, dim=1)
    # Laplace's likelihood, with hard points given back some of the weight that their wide deviations cost them.
    surprise = (guessed_mm - places_mm.flatten(1)).abs() * torch.exp(-log_deviations) + log_deviations
    return 2 * presence + 2 * turning + (surprise * torch.exp(0.3 * log_deviations.detach())).mean()


def train_start_network(
    portraits: Portraits, points_mm: Floats, crops: int, seed: int, checkpoint: Path, detector: Sequence[Layer] = ()
) -> Steps[float, None, tuple[Layer, ...]]:
    """Without a detector it stops after `EARLY_SHARE`, and a call with one goes on from there."""
    torch.manual_seed(seed)
    network, numbers = _network(points_mm), np.flatnonzero(~portraits.held_out)
    batch = partial(_batch, portraits, numbers, Detector(detector) if detector else None)
    steps = max(crops // (_FACES + _OTHERS), 1)
    first, last = (EARLY_SHARE, 1.0) if detector else (0.0, EARLY_SHARE)
    for share in descend(network, batch, _loss, steps, seed, checkpoint, last):
        yield max(share - first, 0) / (last - first)
    return stored(network)
