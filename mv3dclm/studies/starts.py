"""Where fits begin. A start depends on the seed and the frame alone, so every method gets the same one."""

import math
import zlib
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from mv3dclm.fit.fitter import Fitter
from mv3dclm.fit.networks import Candidate
from mv3dclm.fit.projection import RIGID, moved
from mv3dclm.fit.sight import Picture, Sight
from mv3dclm.geometry.pose import Pose
from mv3dclm.geometry.shape import Fit
from mv3dclm.model.values import Model
from mv3dclm.studies.material import Shot
from mv3dclm.studies.truth import Truth

type Start = Callable[[Shot], Fit]

# How far a detector's box is off: its centre in face widths, its width's logarithm, and its roll.
_BOX_SHIFT, _BOX_ZOOM, _BOX_ROLL_RAD = 0.03, 0.04, 0.05
_TURN_RAD, _SHIFT_MM, _ZOOM = 0.1, 6.0, 0.06  # Each moves the points about as far as the others.


def _truth(shot: Shot) -> Truth:
    assert shot.label.truth is not None, "a clip begins with a labelled frame"
    return shot.label.truth


class Starts:
    def __init__(self, model: Model, seed: int) -> None:
        self._fitter, self._seed = Fitter(model), seed

    def _generator(self, shot: Shot) -> Generator:
        name = zlib.crc32(shot.label.file.encode(errors="backslashreplace"))
        return np.random.default_rng([self._seed, name, shot.label.frame])

    def box(self, shot: Shot) -> Fit:
        """The mean face, looking at the camera, in a box that misses the labelled one as a detector's would."""
        truth = _truth(shot)
        across, down, zoom, roll = self._generator(shot).standard_normal(4).tolist()
        (x, y), width_px = truth.disc
        chin = (0, 1) if truth.fit is None else truth.fit.pose.rotation[:2, 1]
        centre_px = x + _BOX_SHIFT * width_px * across, y + _BOX_SHIFT * width_px * down
        roll_rad = math.atan2(-chin[0], chin[1]) + _BOX_ROLL_RAD * roll
        box = Candidate(0, centre_px, width_px * math.exp(_BOX_ZOOM * zoom), roll_rad)
        sight = box.sight(Picture(shot.grey, shot.camera))
        return sight.in_camera(Fit(Pose(np.eye(3), np.array([0, 0, sight.distance_mm])), self._fitter.anyone.shape))

    def network(self, shot: Shot) -> Fit:
        """What the start network makes of that box, or the box if it sees no face there."""
        box = self.box(shot)
        guessed = self._fitter.guess(Picture(shot.grey, shot.camera), Sight.of(box.pose))
        return box if guessed is None else guessed[0]

    def displaced(self, size_de: float, shot: Shot) -> Fit:
        """The mean face at the true pose, after a random rigid motion that moves its points so far on average."""
        truth = _truth(shot)
        assert truth.fit is not None
        sight = Sight.of(truth.fit.pose)
        seen = sight.seen(Fit(truth.fit.pose, self._fitter.anyone.shape))
        _, jacobian = self._fitter.projector.linearise(seen, sight.distance_mm)
        step, spreads = np.zeros(jacobian.shape[2]), [*[_TURN_RAD] * 3, _SHIFT_MM, _SHIFT_MM, _ZOOM * sight.distance_mm]
        step[:RIGID] = self._generator(shot).normal(0, spreads)
        eyes_mm = truth.eyes_px * truth.fit.pose.translation_mm[2] / shot.camera.focal_px[0]
        step *= size_de * eyes_mm / np.linalg.norm(jacobian @ step, axis=1).mean()
        return sight.in_camera(moved(seen, step))
