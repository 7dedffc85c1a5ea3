"""Random choices. Every generator comes from the job's seed, so a sample depends on nothing else."""

import math
from collections.abc import Sequence
from enum import IntEnum

import numpy as np
from numpy.random import Generator

from mv3dclm.geometry.arrays import Floats


class Stream(IntEnum):
    PERSON = 0
    SHOT = 1
    EXPRESSION = 2
    SPEECH = 3
    SENSOR = 4
    BACKGROUND = 5
    BLINK = 6
    OCCLUDER = 7


def generator(seed: int, stream: Stream, *numbers: int) -> Generator:
    return np.random.default_rng([seed, stream, *numbers])


def between(rng: Generator, ends: Sequence[float]) -> float:
    return ends[0] + rng.random() * (ends[1] - ends[0])


def log_between(rng: Generator, ends: Sequence[float]) -> float:
    return math.exp(between(rng, (math.log(ends[0]), math.log(ends[1]))))


def pick[Item](rng: Generator, items: Sequence[Item]) -> Item:
    return items[int(rng.integers(len(items)))]


def any_colour(rng: Generator) -> Floats:
    """RGB from 0 to 1, mostly muted, as clothes and rooms are."""
    return np.clip(rng.random() ** 1.3 + rng.normal(0, rng.uniform(0, 0.25), 3), 0.02, 1)
