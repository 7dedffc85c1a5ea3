"""Fitting one head in one picture: the network's start, the local model's fit, and the confidence in it."""

import math
from dataclasses import dataclass

import numpy as np

from mv3dclm.fit.belief import Belief
from mv3dclm.fit.clm import CALM_PASSES, Clm, ClmSettings, Effort, Refiner
from mv3dclm.fit.methods import DEFAULT_METHOD, refiner
from mv3dclm.fit.networks import Detector, Guess, StartNetwork
from mv3dclm.fit.projection import Projector, moved
from mv3dclm.fit.rlms import rlms_step
from mv3dclm.fit.sight import Picture, Sight
from mv3dclm.geometry.arrays import Floats, kernel
from mv3dclm.geometry.camera import Camera
from mv3dclm.geometry.face import Face, Jaw
from mv3dclm.geometry.pose import Pose, product
from mv3dclm.geometry.shape import Fit
from mv3dclm.geometry.views import select_view, view_angles
from mv3dclm.model.values import Model

_HOPELESS_LOGITS = (-2.0, 0.5)  # At a first look, and at a second.
_SETTLED_MM, _SETTLED_ZOOM, _MOST_LOOKS = 15.0, 0.12, 3
_NEAREST_MM = 100.0
_CALM_MM, _CALM_CONFIDENCE, _MOST_CALM_FRAMES = 3.0, 0.9, 7


@dataclass(frozen=True, slots=True, eq=False)
class Estimate:
    fit: Fit
    view: int
    confidence: float
    evidence: float
    """`Clm.evidence`."""
    guess: Guess | None
    """The start network's, if it was asked."""
    calm_frames: int = 0
    """Since `evidence` was measured."""

    @property
    def face_logit(self) -> float | None:
        return None if self.guess is None else self.guess.face_logit


def is_sane(pose: Pose) -> bool:
    """Whether the head is in front of the camera. False for NaN too."""
    x, y, z = pose.translation_mm.tolist()
    return _NEAREST_MM < z < 1e7 and math.hypot(x, y) < 6 * z


class Fitter:
    """Not for two threads at once. `method` is a name from `METHODS`, or a `Refiner` of one's own."""

    def __init__(self, model: Model, method: str | Refiner = DEFAULT_METHOD) -> None:
        self.model, self.anyone = model, Belief.of_anyone(model.shape.mode_count)
        self.detector = Detector(model.networks.detector)
        self.network = StartNetwork(model.networks.start, model.scheme)
        self.refiner = refiner(model, method) if isinstance(method, str) else method
        self.projector = Projector(model.shape, model.scheme)
        self._is_default = method == DEFAULT_METHOD
        self._clm = self.refiner if self._is_default and isinstance(self.refiner, Clm) else Clm(model, ClmSettings())

    def start(self, picture: Picture, sight: Sight, effort: Effort = Effort.THOROUGH) -> Estimate | None:
        """Fit the head that a detector's sight points at. None if there is clearly none."""
        found = self.guess(picture, sight, both_ways=effort is Effort.THOROUGH)
        return None if found is None else self.refine(picture, found[0], self.anyone.with_guess(found[1]), effort)

    def guess(self, picture: Picture, sight: Sight, *, both_ways: bool = True) -> tuple[Fit, Guess] | None:
        """The start network's fit alone, after it has looked again from where it first saw the head."""
        for look, hopeless in enumerate(_HOPELESS_LOGITS):
            guess = self.network.look(picture, sight, both_ways=both_ways and look > 0)
            if guess.face_logit < hopeless:
                return None
            fit = self._explain(sight, self.anyone.with_guess(guess), self.anyone.shape, steps=2)
            if not is_sane(fit.pose):
                return None
            sight = Sight.of(fit.pose)
        return fit, guess

    def follow(
        self,
        picture: Picture,
        last: Fit,
        view: int,
        belief: Belief | None = None,
        *,
        use_network: bool = True,
        before: Estimate | None = None,
    ) -> Estimate | None:
        """Fit a head in the next frame of a video. The whole estimate of the frame `before` saves time."""
        belief = belief or self.anyone
        if not use_network:
            return self.refine(picture, last, belief, Effort.ALONE, view)
        fit, calm = last, before if before and self._may_stay_calm(before) else None
        if calm and calm.guess and calm.guess.still_holds(picture):
            return self._follow_calm(picture, calm, belief.with_guess(calm.guess), last)
        for look in range(_MOST_LOOKS):
            sight = Sight.of(fit.pose)
            belief = belief.with_guess(guess := self.network.look(picture, sight))
            if calm and calm.guess and not look and (shifted := _merely_shifted(last, calm.guess, guess)):
                return self._follow_calm(picture, calm, belief, shifted)
            fit = self._explain(sight, belief, last.shape, steps=1)
            if not is_sane(fit.pose):
                return None
            across, down, away = sight.seen(fit).pose.translation_mm.tolist()
            if math.hypot(across, down) < _SETTLED_MM and abs(away / sight.distance_mm - 1) < _SETTLED_ZOOM:
                break
        return self.refine(picture, fit, belief, Effort.GUIDED, view)

    def refine(
        self, picture: Picture, start: Fit, belief: Belief, effort: Effort, last_view: int | None = None
    ) -> Estimate | None:
        view = select_view(view_angles(start.pose), last_view)
        fit, evidence = self.refiner(picture, start, view, belief, effort)
        if not is_sane(fit.pose):
            return None
        if evidence is None:
            evidence = self._clm.evidence(picture, fit, view)
        return self._estimate(fit, view, evidence, belief.guess)

    def _estimate(self, fit: Fit, view: int, evidence: float, guess: Guess | None, calm_frames: int = 0) -> Estimate:
        confidence = self.model.calibration.confidence(evidence, None if guess is None else guess.face_logit)
        return Estimate(fit, view, confidence, evidence, guess, calm_frames)

    def _may_stay_calm(self, last: Estimate) -> bool:
        return self._is_default and last.confidence >= _CALM_CONFIDENCE and last.calm_frames < _MOST_CALM_FRAMES

    def _follow_calm(self, picture: Picture, last: Estimate, belief: Belief, start: Fit) -> Estimate | None:
        """Where the last frame's face is seen again, at most shifted, the finest experts are enough."""
        view = select_view(view_angles(start.pose), last.view)
        fit = self._clm.run(picture, start, view, belief, CALM_PASSES).fit
        if not is_sane(fit.pose):
            return None
        return self._estimate(fit, view, last.evidence, belief.guess, last.calm_frames + 1)

    def face(self, estimate: Estimate, camera: Camera, face_id: int = 0, jaw: Jaw = "outline") -> Face:
        pose = estimate.fit.pose
        fixed_mm, sliding_mm = self.projector.points_head_mm(estimate.fit)
        points_3d = pose.apply(fixed_mm)
        points = camera.project(pose.apply(sliding_mm) if jaw == "outline" else points_3d)
        visible = self.model.visibility.at(view_angles(pose), jaw) >= 0.5
        return Face(face_id, estimate.confidence, points, points_3d, visible, pose, estimate.view, estimate.fit.shape)

    def _explain(self, sight: Sight, belief: Belief, shape: Floats, steps: int) -> Fit:
        """The pose and shape that best explain the belief's guess."""
        assert belief.guess is not None
        rotation, wanted_mm = product(sight.rotation, belief.guess.rotation, True), sight.places_mm(belief.guess.rays)
        seen = Fit(Pose(rotation, _placed_mm(self.model.shape.mean_mm, rotation, wanted_mm, sight.distance_mm)), shape)
        for _ in range(steps):
            places_mm, jacobian = self.projector.linearise(seen, sight.distance_mm)
            seen = moved(seen, rlms_step(places_mm, jacobian, belief.prior(sight, seen, len(places_mm)))[0])
        return sight.in_camera(seen)


def _merely_shifted(last: Fit, before: Guess, now: Guess) -> Fit | None:
    """The last fit, moved along with the network's points. None if they changed in any other way."""
    sight = now.sight
    shift_mm, change_mm = _shift_mm(sight.rotation, sight.places_mm(before.rays), sight.places_mm(now.rays))
    if change_mm > _CALM_MM:
        return None
    return Fit(Pose(last.pose.rotation, last.pose.translation_mm + shift_mm), last.shape)


@kernel
def _shift_mm(camera_from_sight: Floats, before_mm: Floats, now_mm: Floats) -> tuple[Floats, float]:
    """The places' common shift in the camera's frame, and the most that one of them moved beyond it."""
    across = down = most = 0.0
    for point in range(len(now_mm)):
        across += (now_mm[point, 0] - before_mm[point, 0]) / len(now_mm)
        down += (now_mm[point, 1] - before_mm[point, 1]) / len(now_mm)
    for point in range(len(now_mm)):
        x, y = now_mm[point, 0] - before_mm[point, 0] - across, now_mm[point, 1] - before_mm[point, 1] - down
        most = max(most, x * x + y * y)
    shift_mm = np.empty(3)
    for axis in range(3):
        shift_mm[axis] = camera_from_sight[axis, 0] * across + camera_from_sight[axis, 1] * down
    return shift_mm, math.sqrt(most)


@kernel
def _placed_mm(mean_mm: Floats, rotation: Floats, wanted_mm: Floats, distance_mm: float) -> Floats:
    """Where the mean face, so turned, best covers the places: near enough to linearise at."""
    count, own_mm, centre_mm, cross, square = len(wanted_mm), np.zeros(2), np.zeros(2), 0.0, 0.0
    for axis in range(2):
        for point in range(count):
            own = 0.0
            for inner in range(3):
                own += rotation[axis, inner] * mean_mm[point, inner]
            own_mm[axis] += own / count
            centre_mm[axis] += wanted_mm[point, axis] / count
            cross, square = cross + own * wanted_mm[point, axis], square + own * own
        cross, square = cross - count * own_mm[axis] * centre_mm[axis], square - count * own_mm[axis] ** 2
    zoom = min(max(cross / square, 0.3), 3.0)
    return np.array((centre_mm[0] / zoom - own_mm[0], centre_mm[1] / zoom - own_mm[1], distance_mm / zoom))
