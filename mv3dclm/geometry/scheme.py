"""Landmark schemes. Sets and models carry theirs, so nothing else assumes a number of points."""

import msgspec


class Scheme(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    name: str
    count: int
    mirror: tuple[int, ...] = ()
    """For each point, the one that takes its place in a mirror image."""
    outline: tuple[int, ...] = ()
    """The points that slide along the visible outline, in order along the jaw."""
    eyes: tuple[tuple[int, ...], ...] = ()
    """The points around the picture-left eye and around the picture-right eye."""
    template_points: tuple[int, ...] = ()
    """The points that carry PCA templates."""
    regions: dict[str, tuple[int, ...]] = {}
    lines: tuple[tuple[int, ...], ...] = ()
    """Polylines for drawing."""

    def __post_init__(self) -> None:
        groups = (self.mirror, self.outline, self.template_points, *self.eyes, *self.regions.values(), *self.lines)
        if self.count < 4:
            raise ValueError("a scheme needs at least 4 points")
        if any(not 0 <= point < self.count for group in groups for point in group):
            raise ValueError(f"points are numbered from 0 to {self.count - 1}")
        mirror = self.mirror
        if mirror and (len(mirror) != self.count or any(mirror[other] != i for i, other in enumerate(mirror))):
            raise ValueError("`mirror` must pair every point with its mirror image")
        if len(self.eyes) not in {0, 2}:
            raise ValueError("`eyes` must hold two lists of points")
        if len(self.outline) in {1, 2}:
            raise ValueError("`outline` needs at least 3 points")


def _run(first: int, last: int) -> tuple[int, ...]:
    step = 1 if last >= first else -1
    return tuple(range(first, last + step, step))


IBUG68 = Scheme(
    name="ibug68",
    count=68,
    mirror=(
        *(*_run(16, 0), *_run(26, 17), *_run(27, 30), *_run(35, 31)),
        *(*_run(45, 42), 47, 46, *_run(39, 36), 41, 40),
        *(*_run(54, 48), *_run(59, 55), *_run(64, 60), *_run(67, 65)),
    ),
    outline=_run(0, 16),
    eyes=(_run(36, 41), _run(42, 47)),
    template_points=(1, 4, 6, 8, 10, 12, 15, 17, 19, 21, 22, 24, 26, 27, 30, 31, 35, 36, 39, 42, 45, 48, 51, 54, 57),
    regions={
        "jaw": _run(0, 16),
        "brows": _run(17, 26),
        "nose": _run(27, 35),
        "eyes": _run(36, 47),
        "mouth": _run(48, 67),
    },
    lines=(
        *(_run(0, 16), _run(17, 21), _run(22, 26), _run(27, 30), _run(31, 35)),
        *((*_run(36, 41), 36), (*_run(42, 47), 42), (*_run(48, 59), 48), (*_run(60, 67), 60)),
    ),
)
