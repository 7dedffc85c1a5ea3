"""Smoothing that holds back small changes and lets large ones through, for each region of the face on its own.

A fit's errors in rotation, translation and shape largely cancel in the picture, so filtering each parameter alone would
add tremble. Instead each point is told how far to stay behind, and one least-squares step finds the nearest such head.
"""

import math

import numpy as np

from mv3dclm.fit.fitter import Estimate
from mv3dclm.fit.projection import RIGID, Projector, moved
from mv3dclm.fit.rlms import Prior, rlms_step
from mv3dclm.geometry.arrays import Floats, Ints, kernel
from mv3dclm.geometry.scheme import Scheme
from mv3dclm.geometry.shape import Fit

NOMINAL_STEP_S = 1 / 30
_MOST_KEPT = 0.85
_HEAD_MM, _REGION_MM, _EYE_MM = 1.5, 1.0, 0.35
"""The changes that pass by half: of the whole head, and beyond that of a region, or of an eye with its short travel."""
_LEVER_MM = 40.0
_DRIFT_RATE = 0.7
_SWITCH_KEPT, _SWITCH_MM = 0.75, 5.0
_FAST_MM = 2.0  # For each frame.
_RIGID_PRECISIONS = (3000.0, 3000.0, 3000.0, 0.01, 0.01, 0.01)


@kernel
def _turn_vector(start: Floats, end: Floats) -> tuple[float, float, float]:
    """The axis, times the angle, of the turn from one rotation to the other."""
    x = y = z = trace = 0.0
    for axis in range(3):
        x += start[1, axis] * end[2, axis] - start[2, axis] * end[1, axis]
        y += start[2, axis] * end[0, axis] - start[0, axis] * end[2, axis]
        z += start[0, axis] * end[1, axis] - start[1, axis] * end[0, axis]
        trace += start[0, axis] * end[0, axis] + start[1, axis] * end[1, axis] + start[2, axis] * end[2, axis]
    length = math.sqrt(x * x + y * y + z * z) + 1e-30
    scale = math.atan2(length, trace - 1) / length
    return x * scale, y * scale, z * scale


def step_between(start: Fit, end: Fit) -> Floats:
    """The inverse of `moved`."""
    turn = _turn_vector(start.pose.rotation, end.pose.rotation)
    return np.concatenate((turn, end.pose.translation_mm - start.pose.translation_mm, end.shape - start.shape))


@kernel
def _travel_mm(jacobian: Floats, step: Floats) -> tuple[Floats, float]:
    """How far a step moves each point, and the head as a whole. A turn counts even where the shape hides it."""
    travel_mm, squares = np.zeros((len(jacobian), 2)), 0.0
    for point in range(len(jacobian)):
        for axis in range(2):
            total = 0.0
            for parameter in range(len(step)):
                total += jacobian[point, axis, parameter] * step[parameter]
            travel_mm[point, axis] = total
            squares += total * total
    turn = step[0] ** 2 + step[1] ** 2 + step[2] ** 2
    return travel_mm, math.sqrt(squares / len(jacobian) + turn * _LEVER_MM**2)


@kernel
def _held_back(behind_mm: Floats, regions: Ints, kept: float, passing_mm: Floats) -> Floats:
    """Each point's share of its distance from the last result: `kept`, or less where its region changes shape."""
    count = 0
    for region in regions:
        count = max(count, region + 1)
    members, sums, squares = np.zeros(count), np.zeros((count, 2)), np.zeros(count)
    for point in range(len(regions)):
        members[regions[point]] += 1
        for axis in range(2):
            sums[regions[point], axis] += behind_mm[point, axis]
            squares[regions[point]] += behind_mm[point, axis] ** 2
    held_mm = np.empty(behind_mm.shape)
    for point in range(len(regions)):
        region = regions[point]
        shift = (sums[region, 0] ** 2 + sums[region, 1] ** 2) / members[region]
        change = (squares[region] - shift) / members[region] / passing_mm[point] ** 2
        for axis in range(2):
            held_mm[point, axis] = behind_mm[point, axis] * kept / (1 + change**2)
    return held_mm


def region_numbers(scheme: Scheme) -> Ints:
    """Each eye is a region of its own, so that a wink passes as a blink does."""
    numbers = np.zeros(scheme.count, np.intp)
    for number, points in enumerate((*scheme.regions.values(), *scheme.eyes), 1):
        numbers[list(points)] = number
    return numbers


class Smoother:
    """For one head. `strength` scales the changes that count as tremble."""

    def __init__(self, projector: Projector, scheme: Scheme, first: Estimate, strength: float) -> None:
        self._projector, self._regions, self._strength = projector, region_numbers(scheme), strength
        self._last, self._smooth = first, first.fit
        self._passing_mm = np.full(scheme.count, _REGION_MM * strength)
        self._passing_mm[[*eye for eye in scheme.eyes]] = _EYE_MM * strength
        self._point_precisions = np.ones((scheme.count, 2))
        self._step_precisions = np.concatenate((_RIGID_PRECISIONS, np.ones(len(first.fit.shape))))
        self._drift = np.zeros(RIGID + len(first.fit.shape))
        """The smoothed head's recent step from frame to frame."""
        self._switch = np.zeros_like(self._drift)
        """What is left of the jump between the last two views' fits."""

    def __call__(self, estimate: Estimate, step_s: float = NOMINAL_STEP_S) -> Fit:
        fit, frames = estimate.fit, step_s / NOMINAL_STEP_S
        places_mm, jacobian = self._projector.linearise(fit, float(fit.pose.translation_mm[2]))
        self._switch *= _SWITCH_KEPT**frames
        if estimate.view != self._last.view:
            jump = step_between(fit, self._last.fit) + self._drift
            if _travel_mm(jacobian, jump)[1] < _SWITCH_MM:  # A larger one is the head's own motion.
                # Fast motion hides a jump, and holding it back there would only add lag.
                self._switch += jump / (1 + (_travel_mm(jacobian, self._drift)[1] / (_FAST_MM * frames)) ** 4)
        back = step_between(fit, self._smooth)
        behind = back + self._drift - self._switch
        behind_mm, head_mm = _travel_mm(jacobian, behind)
        kept = _MOST_KEPT**frames / (1 + (head_mm / (_HEAD_MM * self._strength)) ** 2)
        anchors_mm = places_mm + _held_back(behind_mm, self._regions, kept, self._passing_mm)
        prior = Prior(anchors_mm, self._point_precisions, kept * behind, self._step_precisions)
        step = rlms_step(places_mm, jacobian, prior)[0] + self._switch
        # What is held back as tremble must not be learned as motion, or a still head would swing.
        self._drift[:RIGID] += _DRIFT_RATE * (1 - kept) * (step - back - self._drift)[:RIGID]
        self._last, self._smooth = estimate, moved(fit, step)
        return self._smooth
