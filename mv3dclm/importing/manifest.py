"""A manifest: a CSV file that names each scan's file, person and expression."""

import csv
import math
from io import StringIO
from pathlib import Path

from mv3dclm.errors import InputError
from mv3dclm.importing.limits import read_text
from mv3dclm.importing.source import Source

MANIFEST_NAME = "manifest.csv"
_COLUMNS = ("file", "person", "expression", "landmarks", "name", "share")


def read_manifest(path: Path) -> list[Source]:
    text = read_text(path)
    tables = [_rows(path, text, delimiter) for delimiter in ",;\t"]
    # The header is the first row with a `file` cell, under whichever delimiter gives one.
    starts = [(rows, at) for rows in tables for at, (_, cells) in enumerate(rows) if "file" in map(str.lower, cells)]
    if not starts:
        raise InputError(f"{path}: no header names the column `file`; the others are {', '.join(_COLUMNS[1:])}")
    rows, at = starts[0]
    header = [cell.lower() for cell in rows[at][1]]
    if twice := [column for column in _COLUMNS if header.count(column) > 1]:
        raise InputError(f"{path}: has two columns named {twice[0]}")
    if not {"person", "expression"} & set(header) and (unknown := [c for c in header if c and c not in _COLUMNS]):
        raise InputError(f"{path}: has the column {unknown[0]!r}, but neither `person` nor `expression`")
    sources = []
    for line, cells in rows[at + 1 :]:
        if any(cells[len(header) :]):
            raise InputError(f"{path}, line {line}: has more cells than the header; quote a cell that holds a comma")
        if [cell.lower() for cell in cells] != header:
            sources.append(_source(path, line, dict(zip(header, cells, strict=False))))
    if not sources:
        raise InputError(f"{path}: lists no scans")
    return sources


def _rows(path: Path, text: str, delimiter: str) -> list[tuple[int, list[str]]]:
    reader = csv.reader(StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}") from error
    return [(line, cells) for line, cells in rows if any(cells) and not cells[0].startswith("#")]


def _source(path: Path, line: int, row: dict[str, str]) -> Source:
    if not row.get("file"):
        raise InputError(f"{path}, line {line}: names no file")
    try:
        share = float(row.get("share", "").replace(",", ".") or 1)
    except ValueError:
        share = math.nan
    if not 0 < share < math.inf:
        raise InputError(f"{path}, line {line}: the share {row['share']!r} is not a number above 0")
    file = Path(row["file"].replace("\\", "/"))
    return Source(
        file=path.parent / file,
        name=row.get("name") or "_".join(dict.fromkeys([*file.parent.parts * (not file.is_absolute()), file.stem])),
        person=row.get("person") or None,
        expression=row.get("expression"),
        share=share if "share" in row else None,
        landmarks=path.parent / row["landmarks"].replace("\\", "/") if row.get("landmarks") else None,
    )
