"""Places that hold no face but that the detector takes for one. Random scenery is too easy to teach anything."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from mv3dclm.fit.finding import disc_px
from mv3dclm.fit.networks import Candidate, Detector
from mv3dclm.fit.sight import halved
from mv3dclm.geometry.arrays import Ints
from mv3dclm.training.portraits import TILE_PX, Portrait, Portraits

_LEAST_LOGIT = -4.0
_SMALL_PART, _FAR_PART = 0.55, 0.75  # In face widths: the size of an ear, and the distance of a shoulder.


class Decoy(NamedTuple):
    portrait: Portrait
    """Its labels mean nothing."""
    candidate: Candidate


def find_decoys(rng: Generator, portraits: Portraits, numbers: Ints, detector: Detector, pictures: int) -> list[Decoy]:
    """From scenery and from ears, hair and clothes, the likeliest first."""
    found = []
    for number in rng.choice(numbers, pictures).tolist():
        portrait = portraits[number]
        head = disc_px(portrait.pose, portrait.camera)
        if is_scenery := rng.random() < 0.6:
            portrait = replace(portrait, grey=portraits.scenery_cut(rng, TILE_PX))
        elif rng.random() < 0.15:
            portrait = replace(portrait, grey=255 - portrait.grey)
        for candidate in detector.scan(halved(portrait.grey), _LEAST_LOGIT, halvings=1):
            is_small = candidate.width_px < _SMALL_PART * head.width_px
            if is_scenery or is_small or math.dist(candidate.centre_px, head.centre_px) > _FAR_PART * head.width_px:
                found.append(Decoy(portrait, candidate))
    return [found[index] for index in np.argsort([-decoy.candidate.logit for decoy in found])]
