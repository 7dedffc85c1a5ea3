"""Landmarks as rows of text, as people and spreadsheets write them."""

import csv
import math
import re
import unicodedata
from pathlib import Path
from statistics import mode

import numpy as np

from mv3dclm.errors import InputError
from mv3dclm.geometry.arrays import Floats
from mv3dclm.importing.limits import read_text

_COMMENT = re.compile(r"(?:^| )#(?![A-Z/0]+[!?]|N/A)")  # A spreadsheet's #DIV/0! is a bad value, not a comment.


def read_table(path: Path) -> Floats:
    """The (n, k) numbers, without titles, comments, columns of text, or a column that only counts the rows."""
    text = unicodedata.normalize("NFKC", read_text(path)).replace("−", "-")
    lines = [_COMMENT.split(line)[0].strip().strip("[]()`") for line in text.splitlines()]
    splits = (_split(path, lines, delimiter) for delimiter in ";\t|, ")
    rows = max(splits, key=lambda split: sum(map(_count_numbers, split.values())))
    header = next((number for number, cells in rows.items() if _axes(cells)), 0)
    data = [
        number for number, cells in rows.items() if number > header and _count_numbers(cells) >= min(len(cells) / 2, 3)
    ]
    if not data:
        raise InputError(f"{path}: holds no rows of numbers")
    width = mode(len(rows[number]) for number in data)
    first = next(number for number in data if not _is_title(rows[number], width))
    body = {number: cells for number, cells in rows.items() if number >= first}
    columns = [at for at in range(width) if any(_count_numbers(cells[at : at + 1]) for cells in body.values())]
    if header:  # A header may lack a name over the first column.
        columns = [column + max(width - len(rows[header]), 0) for column in _axes(rows[header])]
    table = np.array([_row(path, number, cells, width, columns) for number, cells in body.items()])
    if len(table) == 1:
        return table.T
    if table.shape[1] in {2, 4, 5, 7} and is_numbering(table[:, 0]) and not is_barycentric(table):
        return table[np.argsort(table[:, 0]), 1:]
    if table.shape[1] == 2 and is_numbering(table[:, 1]):
        return table[np.argsort(table[:, 1]), :1]
    return table


def is_numbering(values: Floats) -> bool:
    """Whether the values count from 0 or from 1, in any order."""
    return values.min() in (0, 1) and np.array_equal(np.sort(values), values.min() + np.arange(len(values)))


def is_barycentric(table: Floats) -> bool:
    return table.shape[1] in {4, 6} and np.allclose(table[:, -3:].sum(axis=1), 1, atol=0.02)


def _split(path: Path, lines: list[str], delimiter: str) -> dict[int, list[str]]:
    """The cells of each line that has any, by its number."""
    rows = {}
    for number, line in enumerate(lines, 1):
        spaced = line if delimiter == "\t" else line.replace("\t", " ")
        try:
            cells = next(csv.reader([spaced], delimiter=delimiter, skipinitialspace=True), [])
        except csv.Error as error:
            raise InputError(f"{path}, line {number}: {error}") from error
        rows[number] = [cell.strip() for cell in cells if cell.strip()]
    return {number: cells for number, cells in rows.items() if cells}


def _count_numbers(cells: list[str]) -> int:
    return sum(_number(cell) is not None for cell in cells)


def _number(cell: str) -> float | None:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None


def _axes(cells: list[str]) -> list[int]:
    """The columns that a header names x, y and z, with or without a unit."""
    names = [re.split(r"[\W_]", cell.lower())[0] for cell in cells]
    return [names.index(axis) for axis in "xyz"] if {"x", "y", "z"} <= set(names) else []


def _is_title(cells: list[str], width: int) -> bool:
    """A line such as `68` or `Subject 12` above the rows."""
    return len(cells) != width and _count_numbers(cells) == 1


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
