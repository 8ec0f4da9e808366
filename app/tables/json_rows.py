"""Rows that come as JSON values: inline, as a document or as JSON Lines."""

import math
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, TextIO

import numpy as np

from app.errors import InvalidInput
from app.tables.cells import EXACT_INTEGERS, Cells, Value
from app.tables.context import Context, Hint, no_rows
from app.tables.expected import Expected
from app.tables.inference import settle
from app.tables.json_text import parse_json
from app.tables.limits import Limits
from app.tables.names import LABELS, counted, listing, position_of, show, unnamed
from app.tables.options import ReadOptions
from app.tables.table import Table

_NO_OPTIONS = ReadOptions()
_NUMBERS = {int, float, type(None)}
_KINDS = {int: "a number", float: "a number", str: "text", bool: "a boolean"}


def from_json(
    X: list[Any], y: list[Any] | None, limits: Limits, expected: Expected | None = None
) -> Table:
    """The table of the JSON form, whose rows are all arrays or all objects."""
    return _from_form(X, y, Context(_NO_OPTIONS, limits, expected, found={"format": "json"}))


def looks_like_json(head: str) -> bool:
    return bool(re.match(r'\s*(\{\s*["}]|\[\s*([\[{\]"]|-?[0-9.]+\s*[,\]]|$))', head))


def read_json(text: TextIO, ctx: Context) -> Table:
    if (ctx.options.format or _guess_format(text)) == "jsonl":
        ctx.found["format"] = "jsonl"
        return _from_rows(_lines(text, ctx), None, ctx)
    ctx.found["format"] = "json"
    document = parse_json(text.read().encode(), ctx.limits)
    if not isinstance(document, dict):
        return _from_form(document, None, ctx)
    if "X" not in document and not any(type(v) in (list, dict) for v in document.values()):
        return _from_form([document], None, ctx)  # a single record
    if unknown := sorted(document.keys() - {"X", LABELS}):
        raise InvalidInput(
            "unknown-field",
            f'The JSON has {listing(unknown)}. Send {{"X": [...], "y": [...]}}, or a list of rows.',
        )
    return _from_form(document.get("X"), document.get(LABELS), ctx)


def _guess_format(text: TextIO) -> str:
    """JSON Lines has a whole value on its first line, and another line after it."""
    lines = list(islice((line.strip() for line in iter(text.readline, "") if line.strip()), 2))
    text.seek(0)
    if len(lines) < 2 or lines[0][-1] not in "]}" or lines[1][0] in ",]}":
        return "json"
    return "jsonl"


def _lines(text: TextIO, ctx: Context) -> Iterator[Any]:
    for number, line in enumerate(text, 1):
        if line.strip():
            yield parse_json(line.rstrip().encode(), ctx.limits, line=number)


def _from_form(X: object, y: object, ctx: Context) -> Table:
    if not isinstance(X, list) or not isinstance(y, list | None):
        raise InvalidInput("invalid-rows", "`X` must be a list of rows, and `y` one of labels.")
    ctx.limits.check_rows(len(X))
    if y is not None and len(y) != len(X):
        raise InvalidInput(
            "wrong-length",
            f"`X` has {counted(len(X), 'row')} and `y` has {counted(len(y), 'label')}. "
            "Give one label for each row.",
        )
    return _from_rows(iter(X), y, ctx)


def _from_rows(rows: Iterator[Any], y: list[Any] | None, ctx: Context) -> Table:
    start = list(islice(rows, 1))
    if not start:
        raise no_rows()
    named = ctx.found["header"] = isinstance(start[0], dict)
    n_rows, columns = (_from_objects if named else _from_arrays)(chain(start, rows), ctx)
    if not columns:
        raise InvalidInput("no-columns", "The rows are empty. Give each at least one value.")
    hints = ctx.hints(list(columns), named=named, labels=y is not None)
    if y is not None:
        if LABELS in columns:
            raise InvalidInput(
                "repeated-name", "The rows have a column 'y', and so do the labels. Rename it."
            )
        refuse_mixed_labels(LABELS, y)
        columns[LABELS] = y
        if hints[-1].type is None and any(isinstance(label, str) for label in y):
            hints[-1] = Hint(LABELS, "category")  # even if they look like dates or amounts
    cells = {hint.name: from_values(hint, columns.pop(hint.name), ctx) for hint in hints}
    return ctx.table(n_rows, cells, labels_apart=y is not None)


def _wrong_shape(row: int, value: object, shape: str) -> InvalidInput:
    return InvalidInput(
        "invalid-rows",
        f"Row {row} is {show(value)}, not {shape}. Send every row as an array, such as "
        "[[1, 2], [3, 4]], or every row as an object keyed by column.",
    )


def _from_arrays(rows: Iterable[Any], ctx: Context) -> tuple[int, dict[str, list[Any]]]:
    values: list[Any] = []
    width = n_rows = 0
    for n_rows, row in enumerate(rows, 1):
        if not isinstance(row, list):
            raise _wrong_shape(n_rows - 1, row, "an array")
        if n_rows == 1:
            width = len(row)
            ctx.limits.check_columns(width)
        if len(row) != width:
            raise InvalidInput(
                "ragged-row",
                f"Row {n_rows - 1} has {counted(len(row), 'value')}, but row 0 has {width}. "
                "Give every row the same number, with null for a missing value.",
            )
        ctx.limits.check_rows(n_rows)
        values += row
    return n_rows, {unnamed(j): values[j::width] for j in range(width)}


def _from_objects(rows: Iterable[Any], ctx: Context) -> tuple[int, dict[str, list[Any]]]:
    zeros = ctx.expected is not None and ctx.expected.n_features is not None
    columns: dict[str, list[Any]] = {}
    n_rows = n_values = 0

    def pad(name: str, length: int) -> None:
        absent = 0 if zeros and position_of(name.strip().lower()) is not None else None
        columns[name] += [absent] * (length - len(columns[name]))

    for n_rows, row in enumerate(rows, 1):
        if not isinstance(row, dict):
            raise _wrong_shape(n_rows - 1, row, "an object")
        ctx.limits.check_rows(n_rows)
        for name, value in row.items():
            if name not in columns:
                ctx.limits.check_columns(len(columns) + 1)
                columns[name] = []
            if len(columns[name]) < n_rows - 1:
                pad(name, n_rows - 1)
            columns[name].append(value)
        # Rows with keys of their own make a table far larger than their text.
        n_values += len(row)
        ctx.limits.check_bytes(8 * (n_rows * len(columns) - n_values))
    if zeros and not columns:
        columns[unnamed(0)] = []
    for name in columns:
        pad(name, n_rows)
    return n_rows, columns


def refuse_mixed_labels(name: str, labels: list[Any]) -> None:
    if len({_KINDS[kind] for kind in set(map(type, labels)) if kind in _KINDS}) < 2:
        return
    kinds = [(row, _KINDS[type(v)]) for row, v in enumerate(labels) if type(v) in _KINDS]
    row, kind = next(pair for pair in kinds if pair[1] != kinds[0][1])
    raise InvalidInput(
        "mixed-labels",
        f"Row {row}, column {show(name)}: {show(labels[row])} is {kind}, but the label of row "
        f"{kinds[0][0]} is {kinds[0][1]}. Give all labels the same type.",
    )


def is_scalar(value: object) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, int):
        return -(2**63) <= value < 2**64
    return value is None or isinstance(value, str)


def from_values(hint: Hint, values: list[Any], ctx: Context) -> Cells:
    """Type a column whose values have types of their own, and keep those."""
    kinds = set(map(type, values))
    if kinds <= _NUMBERS and hint.type in (None, "number") and len(ctx.own_marks) == 1:
        try:
            numbers = np.array(values, dtype=np.float64)
        except OverflowError:
            numbers = np.full(len(values), np.inf)
        bound = EXACT_INTEGERS if int in kinds else np.inf
        gaps = values.count(None) if type(None) in kinds else 0
        if np.count_nonzero(np.abs(numbers) < bound) + gaps == len(values):
            return Cells("number", numbers, whole=float not in kinds)
    index: dict[tuple[bool, Value], int] = {}  # to a dict, true and 1 would be one key
    codes = []
    for row, value in enumerate(values):
        if not is_scalar(value):
            raise _not_scalar(row, hint.name, value)
        if value is None or str(value) in ctx.own_marks:
            codes.append(-1)
        else:
            codes.append(index.setdefault((isinstance(value, bool), value), len(index)))
    levels = [value for _, value in index]
    per_level = np.array([np.nan if isinstance(v, bool | str) else v for v in levels], dtype=float)
    return settle(hint, np.array(codes, dtype=np.int32), levels, per_level, ctx)


def _not_scalar(row: int, name: str, value: object) -> InvalidInput:
    place = f"Row {row}, column {show(name)}"
    if isinstance(value, int | float):
        return InvalidInput(
            "not-finite",
            f"{place}: the number is NaN, infinite or too long. "
            "Send a finite number, or null for a missing value.",
        )
    return InvalidInput(
        "nested-value",
        f"{place}: {show(value)} is not a single value. Give each of its parts a column.",
    )
