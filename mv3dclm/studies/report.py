"""The files of a comparison: one page that needs nothing else, and its tables and figures beside it."""

import base64
import io
import math
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from mv3dclm.geometry.shape import Fit
from mv3dclm.studies import figures, metrics
from mv3dclm.studies.bench import Bench, Findings, Illustration
from mv3dclm.studies.tables import Row, frame_rows, write_rows

_POSE_COLUMNS = [f"pose_{kind}{axis}" for kind in "TR" for axis in "xyz"]


def _summary_rows(findings: Findings) -> Iterator[Row]:
    """Without labels, the distance from the default tracker is agreement, and no figure may pass for an error."""
    for method, errors in findings.errors.items():
        summary, agreement = errors.summary(), {"agreement_de": math.nan, "lost": math.nan}
        if not findings.material.is_labelled:
            agreement = {"agreement_de": summary["mean_de"], "lost": summary["failure_rate"]}
            kept = {name: summary[name] for name in ("frames", "ms_per_frame", "evaluations")}
            summary = dict.fromkeys(summary, math.nan) | kept
        yield {"method": method, **summary, **agreement}


def _difference_rows(findings: Findings) -> Iterator[Row]:
    for first, second, scope, measure, interval in findings.differences:
        yield {"first": first, "second": second, "scope": scope, "measure": measure, **interval._asdict()}


def _frame_rows(findings: Findings) -> Iterator[Row]:
    return ({"method": method, **row} for method, errors in findings.errors.items() for row in frame_rows(errors))


def _fit_cells(fit: Fit) -> Row:
    pose = dict(zip(_POSE_COLUMNS, (*fit.pose.translation_mm.tolist(), *fit.pose.euler_xyz_rad), strict=True))
    return pose | {f"p_{mode}": weight for mode, weight in enumerate(fit.shape.tolist())}


def _start_rows(findings: Findings) -> Iterator[Row]:
    for kind, starts in findings.starts.items():
        yield from (
            {"start": kind, "file": label.file, "frame": label.frame, **_fit_cells(fit)} for label, fit in starts
        )


_TABLES: dict[str, Callable[[Findings], Iterator[Row]]] = {
    "summary.csv": _summary_rows,
    "differences.csv": _difference_rows,
    "convergence.csv": lambda findings: iter(findings.convergence),
    "frames.csv": _frame_rows,
    "starts.csv": _start_rows,
}


def _drawn(folder: Path, prefix: str, findings: Findings) -> Iterator[dict[str, str]]:
    curves = figures.accuracy(findings.errors)
    caption = "Cumulative error curves" + (", and the error against the head's angle." if curves.axes[1:] else ".")
    for name, text, figure in Illustration("errors", caption, curves), *findings.illustrations:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # A user's names may be in any script.
            figure.savefig(folder / (file := f"{prefix}-{name}.pdf"))
            figure.savefig(svg := io.BytesIO(), format="svg")
        yield {"caption": text, "file": file, "svg": base64.b64encode(svg.getvalue()).decode()}


def _number(value: float, form: str) -> str:
    return "–" if math.isnan(value) else format(value, form).replace("-", "−")


def write_report(
    folder: Path, results: Mapping[str, list[Findings]], bench: Bench, model_name: str, notes: Sequence[str]
) -> None:
    every = [(experiment, findings) for experiment, parts in results.items() for findings in parts]
    for name, rows_of in _TABLES.items():
        rows = ({"experiment": one, **row, "input": each.material.name} for one, each in every for row in rows_of(each))
        write_rows(folder / name, rows)
    sections = {
        experiment: [
            (findings, list(_drawn(folder, experiment + (f"-{number}" if len(parts) > 1 else ""), findings)))
            for number, findings in enumerate(parts, 1)
        ]
        for experiment, parts in results.items()
    }
    pages = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    pages.filters["number"] = _number
    page = pages.get_template("report.html.jinja").render(
        sections=sections,
        notes=notes,
        bench=bench,
        model_name=model_name,
        version=version("mv3dclm"),
        tables=list(_TABLES),
        metrics=metrics,
    )
    (folder / "report.html").write_text(page, "utf-8", "backslashreplace")
