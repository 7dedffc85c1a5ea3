"""A plot of each face's pose over time."""

import math
import warnings
from array import array
from pathlib import Path
from typing import Self

import numpy as np
lazy import matplotlib
lazy from matplotlib.figure import Figure

from mv3dclm.files import replacing
from mv3dclm.geometry.face import FrameResult
from mv3dclm.media.paths import check_output, explained

_LABELS = ("yaw (°)", "pitch (°)", "roll (°)", "x (mm)", "y (mm)", "z (mm)", "confidence")
_HEIGHTS = (2, 2, 2, 1, 1, 1, 1)
_LEAST_SPAN = 20  # Degrees or millimetres. Otherwise the noise of a still head would fill its panel.
_NAMED_IDS = 10  # After these the colours repeat.
_GAP = (math.nan,) * (1 + len(_LABELS))


class PosePlot:
    """Collects 32 bytes for each face in each frame, and saves the plot when the `with` block ends.

    Leaving the block by an exception plots the frames so far, unless that would replace an earlier file.
    """

    def __init__(self, path: Path | str, title: str = "") -> None:
        self.path, self._title = Path(path), title
        check_output(self.path, (".png", ".svg", ".pdf", ".jpg", ".jpeg"))
        self._tracks: dict[int, array[float]] = {}
        self._present: set[int] = set()
        self._first_s, self._last_s = math.inf, -math.inf

    def add(self, result: FrameResult) -> None:
        self._first_s, self._last_s = min(self._first_s, result.time_s), result.time_s
        present = {face.id for face in result.faces}
        for lost in self._present - present:
            self._tracks[lost].extend(_GAP)
        self._present = present
        for face in result.faces:
            row = (result.time_s, *face.pose.yaw_pitch_roll_deg, *face.pose.translation_mm.tolist(), face.confidence)
            self._tracks.setdefault(face.id, array("f")).extend(row)

    def figure(self) -> Figure:
        figure = Figure(figsize=(10, 8), dpi=110, layout="constrained")
        panels = figure.subplots(len(_LABELS), sharex=True, height_ratios=_HEIGHTS)
        for id_, track in sorted(self._tracks.items()):
            times_s, *series = np.array(track).reshape(-1, len(_GAP)).T
            gaps = np.pad(np.isnan(times_s), 1, constant_values=True)
            alone = np.flatnonzero(gaps[:-2] & gaps[2:]).tolist()  # A line of one frame has no length.
            for panel, values in zip(panels, series, strict=True):
                panel.plot(times_s, values, ".-", markevery=alone, markersize=3, linewidth=1, label=f"id {id_}")
        for panel, label in zip(panels, _LABELS, strict=True):
            low, high = panel.get_ylim()
            margin = max(0, _LEAST_SPAN - (high - low)) / 2
            panel.set(ylabel=label, ylim=(low - margin, high + margin))
            panel.grid(alpha=0.3)
        panels[-1].set(xlabel="time (s)", ylim=(-0.05, 1.05))
        if self._last_s > self._first_s:
            panels[-1].set_xlim(self._first_s, self._last_s)
        if len(self._tracks) > 1:
            figure.legend(handles=panels[0].lines[:_NAMED_IDS], loc="outside right upper", frameon=False)
        if not self._tracks:
            panels[0].text(0.5, 0.5, "no face was found", ha="center", va="center", transform=panels[0].transAxes)
        if self._title:
            figure.suptitle(self._title.encode(errors="backslashreplace").decode(), parse_math=False, usetex=False)
        figure.align_ylabels()
        return figure

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type and (self.path.exists() or not self._tracks):
            return
        # Agg draws hours of frames only in chunks. A title may hold letters that the font lacks.
        with matplotlib.rc_context({"agg.path.chunksize": 10_000}), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            with explained(self.path, "written"), replacing(self.path) as scratch:
                self.figure().savefig(scratch)
