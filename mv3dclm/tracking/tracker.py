"""Tracking faces through the frames of one video."""

import math
from typing import Literal, Unpack

from mv3dclm.errors import InputError
from mv3dclm.fit.clm import Effort
from mv3dclm.fit.finding import Disc, confirm, level_of, overlap
from mv3dclm.fit.networks import Candidate
from mv3dclm.fit.sight import Picture
from mv3dclm.geometry.arrays import Pixels
from mv3dclm.geometry.camera import Camera
from mv3dclm.geometry.face import Face
from mv3dclm.tracking.changes import Changes
from mv3dclm.tracking.head import Head, Rules, is_in_view
from mv3dclm.tracking.images import checked_pixels
from mv3dclm.tracking.interrupts import uninterrupted
from mv3dclm.tracking.search import Search
from mv3dclm.tracking.seats import Seating
from mv3dclm.tracking.settings import FitOptions, Settings
from mv3dclm.tracking.smoothing import NOMINAL_STEP_S

# The detector's pixels for each frame: with no face in sight, with room for one more, and with every id on a face.
_EMPTY_BUDGET_PX, _ROOM_BUDGET_PX, _FULL_BUDGET_PX = 16_000, 8_000, 1_200
_SWEEP_PAUSE_FRAMES = 10
_MOST_MISSES = {Effort.THOROUGH: 6, Effort.GUIDED: 2}  # In a sweep of the whole frame, and in a step of the search.
_FOLLOWED_BYSTANDERS = 4


class Tracker:
    """Give it the frames of one video in order. Each video, and each thread, needs a tracker of its own.

    `faces` is how many to track, or "all". `smoothing` is a strength, and 0 turns it off. With `use_network=False`
    the networks only find the first faces, and the local model follows them alone. `Settings` has the other options.
    """

    def __init__(
        self,
        *,
        faces: int | Literal["all"] = 1,
        smoothing: float = 1.0,
        use_network: bool = True,
        **options: Unpack[FitOptions],
    ) -> None:
        if faces != "all" and not (isinstance(faces, int) and faces >= 1):
            raise InputError(f"faces must be a whole number from 1, or 'all', not {faces!r}")
        if not 0 <= smoothing < math.inf:
            raise InputError(f"smoothing must be 0 or more, not {smoothing:g}")
        self.settings = Settings(**options)
        self._fitter = self.settings.new_fitter()
        self._rules = Rules(self._fitter, self.settings.threshold, smoothing, use_network)
        self.model = self._fitter.model
        self.reserved_ids = range(0 if faces == "all" else faces)
        """The ids that a table gives a row in every frame."""
        self._most_faces = math.inf if faces == "all" else faces
        self._seating = Seating(self._most_faces)
        self._size_px = (0, 0)
        self._time_s: float | None = None
        self._frames_since_sweep = _SWEEP_PAUSE_FRAMES

    @property
    def camera(self) -> Camera:
        """The given or assumed camera. It depends on the size of the frames, so it is known after the first."""
        return self._camera

    @property
    def saw_others(self) -> bool:
        """Whether a face was found for which no id was free."""
        return self._seating.saw_others

    @uninterrupted()
    def update(self, image: Pixels, time_s: float | None = None) -> list[Face]:
        """The faces in the next frame, by id. `image` is uint8, RGB (h, w, 3) or grey (h, w).

        `time_s` keeps smoothing right at other rates than 30 frames a second. A frame of another size starts afresh.
        """
        pixels = checked_pixels(image)
        if is_first := pixels.shape[:2] != self._size_px:
            self._begin(pixels)
        seating = self._seating
        step_s = NOMINAL_STEP_S if time_s is None or self._time_s is None else time_s - self._time_s
        step_s, self._time_s = step_s if step_s > 0 else NOMINAL_STEP_S, time_s
        picture = Picture(pixels, self._camera)
        self._changes.see(pixels)
        if is_cut := bool(seating.seats) and self._changes.is_cut:
            seating.bystanders = []
            for seat in seating.seats:
                if seat.is_taken:
                    seat.head.forget()
        self._follow(picture)
        if self._rules.use_network or not seating.seats:
            self._find(picture, is_first, is_cut)
        if self._rules.use_network:
            seating.pass_time(step_s)
        return [
            self._fitter.face(seat.head.smoothed(step_s), self._camera, seat.id or 0, self.settings.jaw)
            for seat in seating.seats
            if seat.is_taken
        ]

    def _begin(self, pixels: Pixels) -> None:
        height_px, width_px = pixels.shape[:2]
        self._camera = self.settings.camera_for(width_px, height_px, Camera.for_video)
        self._search = Search(self._fitter.detector, width_px, height_px, self.settings.min_face_px)
        self._changes, self._seating = Changes(pixels), Seating(self._most_faces)
        self._size_px = height_px, width_px

    def _follow(self, picture: Picture) -> None:
        seating, taken = self._seating, list[Disc]()

        def follow(head: Head) -> None:
            found = head.look(picture)
            if found is not None and any(overlap(found[1], disc) for disc in taken):
                found = None
            head.settle(found)
            if found is not None:
                taken.append(found[1])

        # Of two heads that end on one face, the one that was there already keeps it.
        for head in sorted((seat.head for seat in seating.seats), key=_claim):
            follow(head)
        # Bystanders matter only while they could be taken for someone who is missing.
        followed = 0 if seating.is_full or not self._rules.use_network else _FOLLOWED_BYSTANDERS
        for order, seat in enumerate(seating.bystanders):
            if order < followed:
                follow(seat.head)
            else:
                seat.head.settle(None)

    def _find(self, picture: Picture, is_first: bool, is_cut: bool) -> None:
        seating, search = self._seating, self._search
        self._frames_since_sweep += 1
        lost = [seat.head for seat in seating.seats if seat.head.missed_frames == 1]
        shaken = lost or (self._present() if is_cut and not seating.is_full else [])
        if is_first:
            heads = self._swept(picture, search.levels.start, [])
        elif shaken and self._frames_since_sweep >= _SWEEP_PAUSE_FRAMES:
            heads = self._swept(picture, min(level_of(head.disc.width_px) for head in shaken) - 1, [])
            self._frames_since_sweep = 0
        elif seating.is_sure:
            heads = self._confirmed(picture, search.step(picture.pixels, _FULL_BUDGET_PX, None), Effort.GUIDED, [])
        else:
            budget_px = _ROOM_BUDGET_PX if self._present() else _EMPTY_BUDGET_PX
            heads = self._confirmed(picture, search.step(picture.pixels, budget_px, self._changes), Effort.GUIDED, [])
            if not seating.seats and any(head.was_sure for head in heads):
                # The first faces are numbered together, wherever the search happened to be.
                heads = self._swept(picture, level_of(heads[0].disc.width_px) - 1, heads)
        if heads:
            seating.admit(heads, self._changes.was_there, is_first=is_first)

    def _swept(self, picture: Picture, finest: int, heads: list[Head]) -> list[Head]:
        """Search the whole frame now, from large faces to small, but not for much smaller ones than are enough."""
        room = self._most_faces - len(self._present())
        for halvings in reversed(self._search.levels):
            if halvings < finest:
                break
            heads += self._confirmed(picture, self._search.level(picture.pixels, halvings), Effort.THOROUGH, heads)
            widths_px = [head.disc.width_px for head in heads if head.was_sure]
            if widths_px and len(widths_px) >= room:
                finest = max(finest, level_of(max(widths_px)) - 1)
        return heads

    def _present(self) -> list[Head]:
        return [seat.head for seat in self._seating.seats if seat.is_taken]

    def _confirmed(
        self, picture: Picture, candidates: list[Candidate], effort: Effort, unseated: list[Head]
    ) -> list[Head]:
        if not candidates:
            return []
        known, is_full = [head.disc for head in self._present() + unseated], self._seating.is_full
        for seat in self._seating.bystanders:
            if seat.is_taken or (is_full and any(overlap(each, seat.head.disc) for each in candidates)):
                seat.unseen_s = 0.0
                known.append(seat.head.disc)
        threshold, narrowest_px = self.settings.threshold, self.settings.min_face_px or 0
        estimates = confirm(self._fitter, picture, candidates, threshold, known, effort, _MOST_MISSES[effort])
        heads = (Head(self._rules, estimate, picture) for estimate in estimates)
        return [head for head in heads if head.disc.width_px >= narrowest_px and is_in_view(head.disc, picture)]


def _claim(head: Head) -> tuple[int, float]:
    return head.missed_frames, -head.estimate.confidence
