"""Splitting polygons into triangles."""

from pathlib import Path

import numpy as np

from mv3dclm.geometry.arrays import Ints
from mv3dclm.importing import limits


def places_in_runs(lengths: Ints) -> Ints:
    """0, 1, 0, 1, 2 for the lengths 2, 3."""
    return np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)


def fans(path: Path, sizes: Ints) -> tuple[Ints, Ints]:
    """For polygons whose corners are listed end to end: each triangle's (t, 3) corners, and its (t,) polygon."""
    counts = np.maximum(sizes - 2, 0)
    limits.check_limit(path, int(counts.sum()), limits.TRIANGLES, "triangles")
    first, step = np.repeat(np.cumsum(sizes) - sizes, counts), places_in_runs(counts)
    return np.column_stack([first, first + step + 1, first + step + 2]), np.repeat(np.arange(len(sizes)), counts)
