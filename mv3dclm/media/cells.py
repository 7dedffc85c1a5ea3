"""Numbers and names as CSV cells."""

import numpy as np

from mv3dclm.geometry.arrays import Floats, Ints, Pixels, kernel

_CELL_BYTES = 20  # A comma, a sign, a point and at most 16 digits.
_COMMA, _MINUS, _POINT, _ZERO, _N, _A = b",-.0na"
_FORMULA_STARTS = ("=", "+", "-", "@")


@kernel
def _digits(values: Floats, decimals: Ints) -> Pixels:
    text = np.empty(_CELL_BYTES * len(values), np.uint8)
    at = len(text)  # Filled backwards, because division gives the last digit first.
    for cell in range(len(values) - 1, -1, -1):
        scaled = abs(values[cell])
        for _ in range(decimals[cell]):
            scaled *= 10
        if scaled < 1e15:
            rest, place = int(scaled + 0.5), 0
            negative = rest > 0 and values[cell] < 0
            while rest > 0 or place <= decimals[cell]:
                if place > 0 and place == decimals[cell]:
                    at -= 1
                    text[at] = _POINT
                at -= 1
                text[at] = _ZERO + rest % 10
                rest, place = rest // 10, place + 1
            if negative:
                at -= 1
                text[at] = _MINUS
        else:
            at -= 3
            text[at], text[at + 1], text[at + 2] = _N, _A, _N
        at -= 1
        text[at] = _COMMA
    return text[at:]


def number_cells(values: Floats, decimals: Ints) -> bytes:
    """Each value after a comma, without an exponent or a negative zero; `nan` for one that has no such form."""
    if values.shape != decimals.shape:
        raise ValueError(f"{len(values)} values for {len(decimals)} columns")
    return _digits(values, decimals).tobytes()


def text_cell(text: str) -> bytes:
    """UTF-8, quoted where CSV needs it, and behind an apostrophe where a spreadsheet would see a formula."""
    if text.lstrip().startswith(_FORMULA_STARTS) or text.startswith(("\t", "\r")):
        text = "'" + text
    if any(special in text for special in ',;\t"\r\n'):  # Spreadsheets of many locales also split at `;` and tabs.
        text = '"' + text.replace('"', '""') + '"'
    return text.encode(errors="backslashreplace")
