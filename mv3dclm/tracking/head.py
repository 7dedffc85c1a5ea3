"""Following one head from frame to frame."""

import math
from dataclasses import dataclass, replace

import numpy as np

from mv3dclm.fit.finding import Disc, disc_px, is_sure
from mv3dclm.fit.fitter import Estimate, Fitter
from mv3dclm.fit.sight import Picture, Sight
from mv3dclm.geometry.arrays import Floats
from mv3dclm.geometry.pose import Pose
from mv3dclm.geometry.shape import Fit
from mv3dclm.tracking.identity import Identity
from mv3dclm.tracking.smoothing import Smoother

_RETRY_FRAMES = 8
_FURTHEST_OUTSIDE, _LONGEST_JUMP, _GREATEST_ZOOM = 0.15, 0.8, 1.6  # The first two in face widths.
_NARROWEST_PX = 10.0
_FAST_MM, _MOMENTUM = 6.0, 0.8


@dataclass(frozen=True, slots=True)
class Rules:
    fitter: Fitter
    threshold: float
    smoothing: float
    use_network: bool


def is_in_view(disc: Disc, picture: Picture) -> bool:
    """Beyond the edge a fit sees only smeared border pixels, on which it can wander or shrink."""
    (x, y), margin_px = disc.centre_px, _FURTHEST_OUTSIDE * disc.width_px
    height_px, width_px = picture.pixels.shape[:2]
    is_inside = -margin_px < x < width_px + margin_px and -margin_px < y < height_px + margin_px
    return is_inside and disc.width_px > _NARROWEST_PX


class Head:
    def __init__(self, rules: Rules, estimate: Estimate, picture: Picture) -> None:
        self._rules = rules
        self.estimate, self.disc = estimate, disc_px(estimate.fit.pose, picture.camera)
        """The last good fit, unsmoothed."""
        self.missed_frames, self.seen_frames = 0, 1
        self._travel_mm: Floats = np.zeros(3)
        """From one frame to the next."""
        self.was_sure = is_sure(estimate, rules.threshold)
        """In any frame so far."""
        self.forget()

    def forget(self) -> None:
        """Begin afresh, because after a cut the face in this place may be someone else's."""
        self._identity = Identity(self._rules.fitter.model.shape)
        self._smoother: Smoother | None = None
        self._is_fresh = True

    def look(self, picture: Picture) -> tuple[Estimate, Disc] | None:
        """Where the head is in the next frame. Nothing changes until `settle`."""
        fitter, use_network, last = self._rules.fitter, self._rules.use_network, self.estimate
        if use_network and self.missed_frames >= _RETRY_FRAMES:
            return None
        start, before = last.fit, None if self.missed_frames or self._is_fresh else last
        if before and math.hypot(*self._travel_mm.tolist()[:2]) > _FAST_MM:
            # Looking where the head is going saves the network's second look.
            ahead_mm = start.pose.translation_mm + _MOMENTUM * self._travel_mm
            start, before = Fit(Pose(start.pose.rotation, ahead_mm), start.shape), None
        followed = fitter.follow(
            picture, start, last.view, self._identity.belief, use_network=use_network, before=before
        )
        found = self._accepted(followed, picture)
        if found is None and use_network and not self.missed_frames:
            # Free of the last shape, and with the coarse experts of a still.
            found = self._accepted(fitter.start(picture, Sight.of(last.fit.pose)), picture)
        return found

    def _accepted(self, estimate: Estimate | None, picture: Picture) -> tuple[Estimate, Disc] | None:
        if estimate is None or estimate.confidence < self._rules.threshold:
            return None
        disc, last = disc_px(estimate.fit.pose, picture.camera), self.disc
        is_near = math.dist(disc.centre_px, last.centre_px) < _LONGEST_JUMP * last.width_px
        is_alike = 1 / _GREATEST_ZOOM < disc.width_px / last.width_px < _GREATEST_ZOOM
        return (estimate, disc) if is_near and is_alike and is_in_view(disc, picture) else None

    def settle(self, found: tuple[Estimate, Disc] | None) -> None:
        if found is None:
            self.missed_frames, self._smoother = self.missed_frames + 1, None
        else:
            frames = 1 + self.estimate.calm_frames
            travel_mm = found[0].fit.pose.translation_mm - self.estimate.fit.pose.translation_mm
            self._travel_mm = travel_mm / (1 + self.missed_frames)
            self.estimate, self.disc = found
            self.missed_frames, self.seen_frames = 0, self.seen_frames + 1
            self.was_sure = self.was_sure or is_sure(self.estimate, self._rules.threshold)
            self._is_fresh = False
            if not self.estimate.calm_frames:  # A calm frame shows nothing new.
                self._identity.learn(self.estimate, frames)

    def smoothed(self, step_s: float) -> Estimate:
        """This frame's result. Call it once a frame."""
        fitter, strength = self._rules.fitter, self._rules.smoothing
        if self._smoother is not None:
            return replace(self.estimate, fit=self._smoother(self.estimate, step_s))
        if strength:
            self._smoother = Smoother(fitter.projector, fitter.model.scheme, self.estimate, strength)
        return self.estimate
