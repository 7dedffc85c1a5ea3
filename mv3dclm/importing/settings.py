"""The options of an import."""

import math
from dataclasses import dataclass

from mv3dclm.errors import InputError
from mv3dclm.importing.limits import DEFAULT_TRIANGLES, FEWEST_TRIANGLES
from mv3dclm.importing.schemes import DEFAULT_SCHEME, KnownScheme


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    known: KnownScheme = DEFAULT_SCHEME
    unit_mm: float | None = None
    first_index: int = 0
    max_triangles: int = DEFAULT_TRIANGLES
    complete: bool = True

    def __post_init__(self) -> None:
        if self.unit_mm is not None and not 0 < self.unit_mm < math.inf:
            raise InputError(f"the unit must be above 0 mm, not {self.unit_mm:g}")
        if self.first_index not in (0, 1):
            raise InputError(f"the first index is 0 or 1, not {self.first_index}")
        if self.max_triangles < FEWEST_TRIANGLES:
            raise InputError(f"a head needs at least {FEWEST_TRIANGLES} triangles, not {self.max_triangles}")
