"""Writing results: CSV tables, and a folder's files all at once."""

import math
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from mv3dclm.media.cells import text_cell
from mv3dclm.media.paths import explained
from mv3dclm.studies.metrics import Errors

type Row = Mapping[str, str | float]


def _cell(value: str | float) -> bytes:
    if isinstance(value, str):
        return text_cell(value)
    return b"%d" % value if isinstance(value, int) else b"nan" if math.isnan(value) else b"%.6g" % value


def _line(cells: Iterable[str | float]) -> bytes:
    return b",".join(map(_cell, cells)) + b"\n"


def write_rows(path: Path, rows: Iterable[Row]) -> None:
    """All rows have the first one's columns."""
    with path.open("wb") as file:
        for number, row in enumerate(rows):
            file.write((b"" if number else _line(row)) + _line(row.values()))


def frame_rows(errors: Errors) -> Iterator[Row]:
    regions = {f"de_{name.replace(' ', '_')}": values for name, values in errors.by_region().items()}
    columns = {
        "yaw_deg": errors.yaw_deg,
        "found": errors.is_found.astype(int),
        "de": errors.de,
        **{name: errors.by_frame()[name] for name in ("within_015", "error_300w", "inner_300w", "rotation_deg")},
        "time_ms": errors.time_ms,
        "evaluations": errors.evaluations,
        **regions,
    }
    for label, *values in zip(errors.labels, *(each.tolist() for each in columns.values()), strict=True):
        yield {"file": label.file, "frame": label.frame, **dict(zip(columns, values, strict=True))}


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder, whose files move into `folder` only if the block succeeds."""
    with explained(folder, "written"):
        folder.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(prefix=".partial-", dir=folder)
    with scratch as name:
        yield Path(name)
        with explained(folder, "written"):
            for path in list(Path(name).iterdir()):
                path.replace(folder / path.name)
