"""What methods are measured on: pictures or frames, each with what is known of its face."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby, islice

from mv3dclm.geometry.arrays import Pixels
from mv3dclm.geometry.camera import Camera
from mv3dclm.geometry.face import Jaw
from mv3dclm.studies.truth import Truth


@dataclass(frozen=True, slots=True, eq=False)
class Label:
    file: str
    frame: int
    """Counted from 1. A still is the first frame of its file."""
    unit: str
    """The sequence or the person. Errors within one unit are not independent."""
    truth: Truth | None


@dataclass(frozen=True, slots=True, eq=False)
class Shot:
    label: Label
    grey: Pixels
    camera: Camera
    time_s: float = 0.0


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Material:
    name: str
    shots: Callable[[], Iterator[Shot]]
    """Reads them anew at each call, so that memory does not grow with the pictures."""
    count: int
    is_video: bool
    jaw: Jaw = "outline"
    is_labelled: bool = True
    """If not, the truths are the default tracker's fits."""

    def shortened(self, stills: int, clips: int, frames: int) -> Material:
        """The first few stills, or the first frames of the first clips."""

        def shots() -> Iterator[Shot]:
            if not self.is_video:
                return islice(self.shots(), stills)
            first_clips = islice(groupby(self.shots(), lambda shot: shot.label.file), clips)
            return (shot for _, clip in first_clips for shot in islice(clip, frames))

        return replace(self, shots=shots, count=sum(1 for _ in shots()))
