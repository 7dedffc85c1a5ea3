"""Who is who. Faces are not recognised: an id belongs to a seat, the place where its person usually is."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

from mv3dclm.fit.finding import Disc, overlap
from mv3dclm.tracking.head import Head

_REACH, _LONGEST_REACH = 1.2, 4.0  # In face widths.
_WALK_WIDTHS_PER_S, _PASSING_S = 8.0, 2.0
_OWNER_BONUS = 0.3
_CLAIM_S, _SETTLE_S, _MOVE_S, _BYSTANDER_S = 0.5, 2.0, 30.0, 10.0
_ESTABLISHED_FRAMES, _DOUBTFUL_FRAMES = 3, 15  # Until a seat is kept for a sure face, and for one that never was.
_MOST_SEATS = 256


def _apart(first: Disc, second: Disc) -> float:
    """In face widths, with a doubling of size worth 0.7."""
    across = math.dist(first.centre_px, second.centre_px) / math.sqrt(first.width_px * second.width_px)
    return across + abs(math.log(first.width_px / second.width_px))


@dataclass(slots=True, eq=False)
class Seat:
    id: int | None
    """None for a bystander, who is remembered only so as not to be taken for someone else."""
    head: Head
    home: Disc
    spot: Disc
    """Where the head has stayed for the last `spot_s`."""
    home_s: float = 0.0
    spot_s: float = 0.0
    unseen_s: float = 0.0
    is_established: bool = False
    may_be: frozenset[int] = frozenset()
    """If the head's id is a guess, the ids that were vacant when it came."""

    @property
    def is_taken(self) -> bool:
        return not self.head.missed_frames

    def distance(self, disc: Disc) -> float:
        if self.is_taken:
            return _apart(disc, self.home)
        return min(_apart(disc, self.head.disc), _apart(disc, self.home)) - _OWNER_BONUS * (self.id is not None)

    def reach(self, head: Head) -> float:
        """How far off a face may be and belong here. Someone who passes behind another moves on unseen."""
        is_passing = self.id is not None and head.was_sure and self.unseen_s < _PASSING_S
        return min(_REACH + is_passing * _WALK_WIDTHS_PER_S * self.unseen_s, _LONGEST_REACH)

    def stay(self, step_s: float) -> None:
        if not overlap(self.head.disc, self.spot):
            self.spot, self.spot_s = self.head.disc, 0.0
        self.spot_s += step_s
        needed_frames = _ESTABLISHED_FRAMES if self.head.was_sure else _DOUBTFUL_FRAMES
        self.is_established |= self.head.seen_frames >= needed_frames
        if self.spot_s > min(self.home_s, _MOVE_S):
            self.home, self.home_s = self.spot, self.spot_s
        if self.may_be and self.spot_s > _SETTLE_S and overlap(self.spot, self.home):
            self.may_be = frozenset()


class Seating:
    def __init__(self, most_faces: float) -> None:
        self._most_faces = most_faces
        self._fresh_ids = count()
        self.seats: list[Seat] = []
        """Those with ids, in their order."""
        self.bystanders: list[Seat] = []
        self.saw_others = False

    @property
    def is_full(self) -> bool:
        """Whether every id is on a face."""
        return len(self.seats) >= self._most_faces and all(seat.is_taken for seat in self.seats)

    @property
    def is_sure(self) -> bool:
        return self.is_full and all(seat.head.was_sure and not seat.may_be for seat in self.seats)

    def admit(self, heads: list[Head], was_there: Callable[[Disc], bool], *, is_first: bool = False) -> None:
        """Seat new faces. One that `was_there` in the last frame is not the person who was just lost elsewhere.

        A doubtful face counts only where one is expected: near a vacant seat, or in the first frame.
        """
        vacant = frozenset(seat.id for seat in self.seats if seat.id is not None and not seat.is_taken)
        heads = [head for head in self._returned(heads, vacant) if head.was_sure or is_first]
        heads.sort(key=lambda head: (not head.was_sure, -head.disc.width_px))
        room = int(min(len(heads), self._most_faces - len(self.seats)))
        for head in sorted(heads[:room], key=lambda head: head.disc.centre_px[0]):
            self.seats.append(Seat(self._unused_id(), head, head.disc, head.disc, may_be=vacant))
        self.seats.sort(key=lambda seat: seat.id or 0)
        for head in (head for head in heads[room:] if head.was_sure):
            least_missed = 2 if was_there(head.disc) else 1
            if free := [seat for seat in self.seats if seat.head.missed_frames >= least_missed]:
                self._take(min(free, key=lambda seat: seat.distance(head.disc)), head, vacant)
            elif doubted := [seat for seat in self.seats if not seat.head.was_sure]:
                self._take(doubted[0], head, vacant)
            else:
                self._stand_by(head)

    def _returned(self, heads: list[Head], vacant: frozenset[int]) -> list[Head]:
        """Seat those near a seat, the nearest first, and return the others."""
        offers = [
            (distance, head, seat)
            for seat in self.seats + self.bystanders
            if not seat.is_taken or (seat.may_be and not overlap(seat.head.disc, seat.home))
            for head in heads
            if (distance := seat.distance(head.disc)) < seat.reach(head)
        ]
        waiting, given = list(heads), set()
        for _, head, seat in sorted(offers, key=lambda offer: offer[0]):
            if head in waiting and seat not in given:
                waiting.remove(head)
                given.add(seat)
                if seat.is_taken:  # By a guess, which the owner's return has proved wrong.
                    waiting.append(seat.head)
                is_certain = seat.head.missed_frames == 1 or overlap(head.disc, seat.home)
                self._take(seat, head, frozenset() if is_certain or seat.id is None else vacant)
        return waiting

    def _take(self, seat: Seat, head: Head, may_be: frozenset[int]) -> None:
        seat.head, seat.may_be, seat.unseen_s = head, may_be, 0.0

    def _stand_by(self, head: Head) -> None:
        self.bystanders = [*self.bystanders[1 - _MOST_SEATS :], Seat(None, head, head.disc, head.disc)]
        self.saw_others = True

    def _unused_id(self) -> int:
        if self._most_faces == math.inf:
            return next(self._fresh_ids)
        used = {seat.id for seat in self.seats}
        return next(id_ for id_ in count() if id_ not in used)

    def pass_time(self, step_s: float) -> None:
        """Call once a frame, after all heads are placed."""
        for seat in self.seats:
            seat.unseen_s = 0.0 if seat.is_taken else seat.unseen_s + step_s
            if seat.is_taken:
                seat.stay(step_s)
                if seat.may_be and seat.spot_s > _CLAIM_S:
                    self._correct_guess(seat)
        if self.bystanders and self.is_full:
            # Not while someone is away: a bystander who left too must still be one on returning.
            for seat in self.bystanders:
                seat.unseen_s += step_s
            self.bystanders = [seat for seat in self.bystanders if seat.unseen_s < _BYSTANDER_S]
        if fleeting := [seat for seat in self.seats if not seat.is_established and seat.head.missed_frames > 1]:
            # Probably no face at all, so it must not keep a real one waiting.
            self.seats, self.bystanders = [seat for seat in self.seats if seat not in fleeting], []
        if len(self.seats) > _MOST_SEATS and self._most_faces == math.inf:
            oldest = max(self.seats, key=lambda seat: seat.head.missed_frames)
            if not oldest.is_taken:
                self.seats.remove(oldest)

    def _correct_guess(self, seat: Seat) -> None:
        """Someone who was given an id at the door, and then stays in another's seat, is that other."""
        for other in self.seats:
            is_open = other is not seat and other.id in seat.may_be and (not other.is_taken or other.may_be)
            if is_open and _apart(seat.head.disc, other.home) < _REACH / 2:
                seat.head, other.head = other.head, seat.head
                seat.may_be, other.may_be = other.may_be, seat.may_be
                if not seat.is_taken:
                    seat.head.disc = seat.home
                return
