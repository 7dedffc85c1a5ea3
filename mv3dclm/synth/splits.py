"""Which people belong to the test split."""

import hashlib
import math
from collections.abc import Iterable

from mv3dclm.errors import InputError
from mv3dclm.heads.library import Entry
from mv3dclm.synth.job import SplitSettings


def held_out_people(settings: SplitSettings, heads: Iterable[Entry]) -> frozenset[str]:
    """The library's test people. The job's own seed plays no part, so that all sets of a library agree."""
    people = {entry.person for entry in heads}
    if unknown := sorted(set(settings.people) - people):
        raise InputError(f"`split.people`: the library has no person named {', '.join(unknown)}")
    if settings.people or not settings.test:
        return frozenset(settings.people)
    count = len(people) if settings.test == 1 else min(max(round(settings.test * len(people)), 1), len(people) - 1)
    return frozenset(
        sorted(people, key=lambda name: hashlib.sha256(f"{settings.seed} {name}".encode()).digest())[:count]
    )


def is_held_out_identity(settings: SplitSettings, person: int) -> bool:
    """For the ever new people of a morphable head: an evenly spread share of them."""
    return math.floor((person + 1) * settings.test) > math.floor(person * settings.test)
