"""Confidence intervals whose unit is the sequence or the person, since the frames of one are not independent."""

import math
from typing import NamedTuple

import numpy as np
from scipy.stats import t as student

from mv3dclm.geometry.arrays import Floats

CONFIDENCE = 0.95


class Interval(NamedTuple):
    mean: float
    low: float
    high: float
    p: float
    """Two-sided, against a mean of zero."""
    units: int


def interval(values: Floats, units: np.ndarray) -> Interval:
    """The mean of the values that are not NaN, with its cluster-robust interval.

    For units of equal size, this is Student's t-test on the units' means. Of differences, it is the paired test.
    """
    is_known = ~np.isnan(values)
    if not is_known.any():
        return Interval(math.nan, math.nan, math.nan, math.nan, 0)
    mean = float(values[is_known].mean())
    sums = np.bincount(np.unique(units[is_known], return_inverse=True)[1], values[is_known] - mean)
    if (count := len(sums)) < 2:
        return Interval(mean, math.nan, math.nan, math.nan, count)
    error = math.sqrt(count / (count - 1) * (sums @ sums)) / int(is_known.sum())
    reach = error * float(student.ppf((1 + CONFIDENCE) / 2, count - 1))
    p = 2 * float(student.sf(abs(mean) / error, count - 1)) if error else float(mean == 0)
    return Interval(mean, mean - reach, mean + reach, p, count)
