"""Plots of several methods' errors."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter

from mv3dclm.studies.metrics import CAP_DEG, FAILURE_DE, Errors, mean
from mv3dclm.studies.tables import Row

_BAND_DEG, _FEWEST_IN_BAND = 5, 20
_DE = "$d_e$"


def _styles(names: Iterable[str]) -> dict[str, dict[str, Any]]:
    """`five/clnf` has the colour of `clnf`, and dashes."""
    parts = {name: name.rpartition("/") for name in names}
    kinds, colours = list(dict.fromkeys(kind for _, _, kind in parts.values())), colormaps["tab10"]
    return {
        name: {"color": colours(kinds.index(kind) % 10), "linestyle": "--" if prefix else "-", "linewidth": 1.4}
        for name, (prefix, _, kind) in parts.items()
    }


def _figure(panels: int) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    axes = list(figure.subplots(1, panels, squeeze=False)[0])
    for panel in axes:
        panel.grid(alpha=0.25)
        panel.set_axisbelow(True)
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _with_legend(figure: Figure, handles: Iterable[Any], names: Iterable[str]) -> Figure:
    legend = figure.legend(handles, list(names), loc="outside right upper", frameon=False, fontsize=9)
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure


def accuracy(errors: Mapping[str, Errors]) -> Figure:
    """The cumulative error curves, and the error against the angle if the heads turn far enough."""
    first = next(iter(errors.values()))
    figure, (curves, *against_angle) = _figure(2 if len(first.by_yaw()) > 1 else 1)
    limit, measure = (FAILURE_DE, _DE) if first.has_points else (CAP_DEG, "rotation error (°)")
    # Where all methods do well, the whole range would squeeze their curves into one.
    worst = max(float(np.nanquantile(each.main, 0.9)) for each in errors.values())
    limit = min(limit, max(limit / 2, 1.5 * worst))
    limits = np.linspace(0, limit, 200, endpoint=False)
    band_deg = _BAND_DEG * (1 if len(first.labels) >= _FEWEST_IN_BAND * 90 / _BAND_DEG else 3)
    bands = np.minimum((np.abs(first.yaw_deg) + 0.5) // band_deg, 90 // band_deg)
    chosen = [bands == band for band in np.unique(bands[~np.isnan(bands)])]
    yaws_deg = [np.abs(first.yaw_deg[frames]).mean() for frames in chosen]
    for (name, style), each in zip(_styles(errors).items(), errors.values(), strict=True):
        values = each.main
        curves.plot(limits, np.searchsorted(np.sort(values), limits, "right") / len(values), label=name, **style)
        for angles in against_angle:
            angles.plot(yaws_deg, [mean(values[frames]) for frames in chosen], marker=".", **style)
    curves.set(xlabel=measure, ylabel="frames with at most this error", xlim=(0, limit), ylim=(0, 1.01))
    curves.yaxis.set_major_formatter(PercentFormatter(1))
    for angles in against_angle:
        angles.set(xlabel="yaw to either side (°)", ylabel=f"mean {measure}", xlim=(0, None), ylim=(0, None))
    return _with_legend(figure, curves.lines, errors)


def regions(errors: Mapping[str, Errors]) -> Figure:
    figure, (panel,) = _figure(1)
    width, bars = 0.8 / len(errors), []
    for place, (each, style) in enumerate(zip(errors.values(), _styles(errors).values(), strict=True)):
        by_region = each.by_region()
        means, lows, *_ = np.array([each.interval(values) for values in by_region.values()]).T
        places = np.arange(len(means)) + (place + 0.5) * width - 0.4
        bars.append(panel.bar(places, means, width, color=style["color"]))
        panel.errorbar(places, means, np.nan_to_num(means - lows), fmt="none", color="0.2", linewidth=0.8, capsize=3)
        panel.set_xticks(range(len(means)), list(by_region), parse_math=False)
    panel.set(ylabel=f"mean {_DE}", ylim=(0, None))
    return _with_legend(figure, bars, errors)


def cost(errors: Mapping[str, Errors]) -> Figure:
    figure, (panel,) = _figure(1)
    for each, style in zip(errors.values(), _styles(errors).values(), strict=True):
        marker = "o" if style["linestyle"] == "-" else "^"
        panel.plot(max(mean(each.time_ms), 1e-3), mean(each.main), marker, color=style["color"], markersize=8)
    measure = _DE if next(iter(errors.values())).has_points else "rotation error (°)"
    panel.set(xscale="log", xlabel="CPU time for a frame (ms)", ylabel=f"mean {measure}")
    panel.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    panel.xaxis.set_major_formatter("{x:g}")
    panel.xaxis.set_minor_formatter(NullFormatter())
    panel.set_ylim(0, 1.1 * panel.get_ylim()[1])
    return _with_legend(figure, panel.lines, errors)


def convergence(rows: Sequence[Row]) -> Figure:
    figure, (panel,) = _figure(1)
    styles = _styles(str(row["method"]) for row in rows)
    for name, style in styles.items():
        points = [(row["start_de"], row["converged"]) for row in rows if row["method"] == name]
        panel.plot(*zip(*points, strict=True), marker=".", **style)
    panel.set(xlabel=f"displacement of the start ({_DE})", ylabel="fits that converge", ylim=(0, 1.02))
    panel.yaxis.set_major_formatter(PercentFormatter(1))
    return _with_legend(figure, panel.lines, styles)
