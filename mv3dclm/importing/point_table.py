"""Landmarks as rows of text, as people and spreadsheets write them."""

import csv
import math
import re
from pathlib import Path

import numpy as np

from mv3dclm.errors import InputError
from mv3dclm.geometry.arrays import Floats
from mv3dclm.importing.limits import read_text


def read_table(path: Path) -> Floats:
    """The (n, k) numbers, without titles, comments, names, or a column that only counts the rows."""
    lines = [line.partition("#")[0] for line in read_text(path).replace("−", "-").splitlines()]
    rows = {number: cells for number, line in enumerate(lines, 1) if (cells := _cells(path, number, line))}
    # Titles come first, and end in a word or differ in width from the last row of numbers.
    numeric = [number for number, cells in rows.items() if _number(cells[-1]) is not None]
    header = next((number for number, cells in rows.items() if _axes(cells)), None)
    if header is None and not numeric:
        raise InputError(f"{path}: holds no rows of numbers")
    first = header + 1 if header else next((n for n in numeric if not _is_title(rows[n], rows[numeric[-1]])), 0)
    body = {number: cells for number, cells in rows.items() if number >= first}
    if not body:
        raise InputError(f"{path}: holds no rows of numbers")
    widths = [len(cells) for cells in body.values()]
    width = max(widths, key=widths.count)
    named = all(_number(cells[0]) is None for cells in body.values()) and width > 1
    columns = list(range(named, width))
    if header:  # A header may lack a name over the first column.
        columns = [column + max(width - len(rows[header]), 0) for column in _axes(rows[header])]
    table = np.array([_row(path, number, cells, width, columns) for number, cells in body.items()])
    if len(table) == 1:
        return table.T
    if table.shape[1] in {2, 4, 5, 7} and is_numbering(table[:, 0]) and not is_barycentric(table):
        return table[np.argsort(table[:, 0]), 1:]
    return table


def is_numbering(values: Floats) -> bool:
    """Whether the values count from 0 or from 1, in any order."""
    return values.min() in (0, 1) and np.array_equal(np.sort(values), values.min() + np.arange(len(values)))


def is_barycentric(table: Floats) -> bool:
    return table.shape[1] in {4, 6} and np.allclose(table[:, -3:].sum(axis=1), 1, atol=0.02)


def _cells(path: Path, number: int, line: str) -> list[str]:
    line = line.strip().strip("[](),")
    spaced = re.search(r"\d,\d+ +[-+]?\d", line)  # Decimal commas between spaces.
    delimiter = next((mark for mark in ";\t|" if mark in line), "," if "," in line and not spaced else " ")
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error as error:
        raise InputError(f"{path}, line {number}: {error}") from error
    return [cell.strip() for cell in cells if cell.strip()]


def _number(cell: str) -> float | None:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None


def _axes(cells: list[str]) -> list[int]:
    """The columns that a header names x, y and z, with or without a unit."""
    names = [re.split(r"[\W_]", cell.lower())[0] for cell in cells]
    return [names.index(axis) for axis in "xyz"] if {"x", "y", "z"} <= set(names) else []


def _is_title(cells: list[str], last: list[str]) -> bool:
    if len(cells) != len(last):
        return len(cells) == 1 or any(_number(cell) is None for cell in cells)
    return _number(cells[0]) is None and _number(last[0]) is not None and not re.search(r"\d", cells[0])


def _row(path: Path, number: int, cells: list[str], width: int, columns: list[int]) -> list[float]:
    if len(cells) != width or max(columns) >= width:
        raise InputError(f"{path}, line {number}: {len(cells)} values where {max(width, max(columns) + 1)} belong")
    values = []
    for column in columns:
        value = _number(cells[column])
        if value is None or not math.isfinite(value):
            raise InputError(f"{path}, line {number}: {cells[column][:40]!r} is not a number")
        values.append(value)
    return values
