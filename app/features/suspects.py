"""Columns that can be trained on, but that will probably make a poor model."""

import re

import numpy as np

from app.errors import Notice
from app.tables import Cells, Table, Value
from app.tables.cells import Floats, Indices
from app.tables.names import listing, show

_WORDS = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+")
_IDENTIFIERS = {"id", "ids", "uid", "uuid", "guid", "identifier"}
_ENDINGS = ("id", "key", "code", "no", "nr", "num", "number")
_MOMENTS = {"time", "timestamp", "ts", "date", "datetime", "epoch", "at", "created", "updated"}
_BIRTHS = {"birth", "birthday", "birthdate", "born", "dob"}
_FEW_ROWS = 20
_GENERATION = 20 * 365  # days


def suspect_columns(
    table: Table, names: list[str], rows: Indices, time: str | None
) -> list[Notice]:
    """`time` is a column that is known to say when each row happened."""
    identifiers, moments = [], []
    for name in names:
        cells, words = table.cells[name], [word.lower() for word in _WORDS.findall(name)]
        if cells.type == "vector":
            continue
        if name == time or _is_moment(cells, rows, set(words)):
            moments.append(name)
        elif _is_named_as_id(cells, rows, words) or _tells_rows_apart(cells, rows):
            identifiers.append(name)
    details = {
        "identifier-column": identifiers
        and f"Used as input, but looks like an id: {listing(identifiers, most=10)}. An id says "
        "nothing of new rows. Leave it out with `drop` or, if several rows share one, name it in "
        "`validation.group`.",
        "date-column": moments
        and f"Every future row will lie beyond the training range of {listing(moments, most=10)}, "
        "where the model has learned nothing. Leave it out with `drop`, name it in "
        "`validation.time` and not in `columns`, or give a date the transform `cycles`.",
    }
    return [Notice(code=code, detail=detail) for code, detail in details.items() if detail]


def _is_named_as_id(cells: Cells, rows: Indices, words: list[str]) -> bool:
    """A flag such as `id_verified` is none. A name like `order_no` is one if no value repeats."""
    is_plain = bool(_IDENTIFIERS & {*words[:1], *words[-1:]})
    if not (is_plain or (_has_codes(cells) and words and words[-1].endswith(_ENDINGS))):
        return False
    count = np.unique(cells.coded()[0][rows]).size
    return count > 2 if is_plain else count == len(rows) >= _FEW_ROWS


def _has_codes(cells: Cells) -> bool:
    return cells.type != "date" and (cells.whole or cells.numbers is None)


def _is_moment(cells: Cells, rows: Indices, words: set[str]) -> bool:
    """When the row happened, unlike a birthday, which later rows will share."""
    if cells.numbers is None or words & _BIRTHS or not (cells.type == "date" or words & _MOMENTS):
        return False
    values = cells.numbers[rows]
    values = values[~np.isnan(values)]
    if cells.type == "date":
        return bool(np.ptp(values) < _GENERATION or _is_sorted(values))
    if cells.whole and values.min() >= 1970_01_01 and values.max() <= 2099_12_31:
        return bool((values % 100 <= 31).all() and (values // 100 % 100 <= 12).all())
    # Seconds, or a thousandth, millionth or billionth of them, from 1970 to between 2001 and 2096.
    return any(
        1e9 <= values.min() / unit <= values.max() / unit < 4e9 for unit in (1, 1e3, 1e6, 1e9)
    )


def _is_sorted(values: Floats) -> bool:
    steps = np.diff(values)
    return bool((steps >= 0).all() or (steps <= 0).all())


def _tells_rows_apart(cells: Cells, rows: Indices) -> bool:
    """Each row has a value of its own, and no measurement would have."""
    if len(rows) < _FEW_ROWS or not _has_codes(cells):
        return False
    values = cells.coded()[0] if cells.numbers is None else cells.numbers
    if any(np.unique(values[some]).size < len(some) for some in (rows[:_FEW_ROWS], rows)):
        return False
    if cells.numbers is None:
        return True
    low, high = values[rows].min(), values[rows].max()
    ties_by_chance = len(rows) ** 2 / (2 * (high - low))
    one_length = low >= 1e6 and np.floor(np.log10(low)) == np.floor(np.log10(high))
    return bool(ties_by_chance > 8 or one_length)


def looks_continuous(target: str, classes: list[Value], y: Indices) -> list[Notice]:
    count, usual = len(classes), np.median(np.bincount(y))
    thin = (count > 20 and usual < 10) or (count >= 10 and usual <= 2)
    if not thin or any(isinstance(label, str) for label in classes):
        return []
    detail = (
        f"The target {show(target)} has {count:,} different numbers in {len(y):,} rows. Each is "
        f"trained as a class, in {count * (count - 1) // 2:,} pairs. If it is a quantity, set "
        '`task` to "regression".'
    )
    return [Notice(code="looks-continuous", detail=detail)]
