"""Which samples train which view."""

from collections.abc import Iterable

import numpy as np

from mv3dclm.geometry.arrays import Bools, Floats
from mv3dclm.geometry.views import HYSTERESIS_DEG, covers

MARGIN_DEG = HYSTERESIS_DEG + 3  # The selector lingers, and the pose that it goes by is not exact.
_FEWEST = 20


def in_views(yaw_pitch_deg: Floats, views: Iterable[int], margin_deg: float = MARGIN_DEG) -> Bools:
    """The samples in the views' cells, which grow until they hold some, so that a narrow set still makes a model."""
    whole_deg, place = np.unique(np.rint(yaw_pitch_deg).astype(int) @ (1, 1j), return_inverse=True)
    views = tuple(views)
    while True:
        inside = [any(covers(view, at.real, at.imag, margin_deg) for view in views) for at in whole_deg.tolist()]
        chosen = np.array(inside, bool)[place]
        if chosen.sum() >= min(_FEWEST, len(chosen)):
            return chosen
        margin_deg += 10
