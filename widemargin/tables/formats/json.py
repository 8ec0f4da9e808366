"""Rows that come as JSON values: inline, as a document or as JSON Lines."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from scipy.sparse import csr_array

from widemargin.caller import stop_if_gone
from widemargin.errors import InvalidInput
from widemargin.tables.formats.json_text import parse_json
from widemargin.tables.formats.source import BLOCK, Source, filled_lines, no_rows
from widemargin.tables.formats.unpacking import count_lines
from widemargin.tables.names import LABELS, counted, listing, position_of, show, unnamed
from widemargin.tables.table import Frame

SIGNATURE = r'\s*(\{\s*["}]|\[\s*([\[{\]"]|-?[0-9.]+\s*[,\]]|$))'

_LARGEST = 2.0**63


def parse(path: Path, source: Source) -> Frame:
    with source.text(path) as text:
        if source.format == "jsonl":
            return _from_rows(_lines(text, source), None, source)
        content = bytearray()
        while block := text.read(BLOCK):
            content += block.encode()
    document = parse_json(content, source.limits)
    del content
    if not isinstance(document, dict):
        return from_form(document, None, source)
    scalar = not any(type(value) in (list, dict) for value in document.values())
    if "X" not in document and (scalar or (source.types and document.keys() >= {*source.types})):
        return from_form([document], None, source)  # a single record
    if unknown := sorted(document.keys() - {"X", LABELS}):
        raise InvalidInput(
            "unknown-field",
            f'The JSON has {listing(unknown)}. Send {{"X": [...], "y": [...]}}, or a list of rows.',
        )
    return from_form(document.get("X"), document.get(LABELS), source)


def _lines(text: TextIO, source: Source) -> Iterator[Any]:
    limits, empty = source.limits, 0
    count_lines(text, r"[ \t]*\S", 0, limits)
    for row, (number, line) in enumerate(filled_lines(text)):
        limits.check_rows(row + 1)
        if len(line) < 9 and line.strip() in ("{}", "[]"):
            source.check_empty_rows(empty := empty + 1, row + 1 - empty, one_by_one=True)
        try:
            yield parse_json(line.rstrip().encode(), limits, line=number)
        except InvalidInput as refusal:
            source.fault(row, refusal)
            yield None


def from_form(X: object, y: object, source: Source) -> Frame:
    if not isinstance(X, list) or not isinstance(y, list | None):
        raise InvalidInput("invalid-rows", "`X` must be a list of rows, and `y` one of labels.")
    source.limits.check_rows(len(X))
    source.found["format"] = "json"
    if y is not None and len(y) != len(X):
        raise InvalidInput(
            "wrong-length",
            f"`X` has {counted(len(X), 'row')} and `y` has {counted(len(y), 'label')}. "
            "Give one label for each row.",
        )
    if source.n_sparse and not source.types and X and (matrix := _as_sparse(X, source)) is not None:
        source.found["header"] = True
        return source.frame(len(X), {}, sparse=matrix)
    return _from_rows(iter(X), y, source)


def _as_sparse(X: list[Any], source: Source) -> Any:
    """Objects of the numbers x1, x2, ..., which as columns would be mostly zeros. Else None."""
    rows, positions, values = [], [], []
    for number, row in enumerate(X):
        if type(row) is not dict:
            return None
        for name, value in row.items():
            if name == LABELS:
                continue
            position = position_of(name)
            if position is None or position >= 2**31 - 1 or type(value) not in (int, float):
                return None
            rows.append(number)
            positions.append(position)
            values.append(value)
    if not all(abs(value) < _LARGEST for value in values) or source.notation.missing:
        return None
    places = np.array(rows, np.int32), np.array(positions, np.int32)
    matrix = csr_array((np.array(values, float), places), (len(X), max(positions, default=0) + 1))
    matrix.eliminate_zeros()
    return matrix


def _from_rows(rows: Iterator[Any], y: list[Any] | None, source: Source) -> Frame:
    """The first row sets the shape of all or, if faults are let pass, the first that fits does."""
    start = []
    for row in rows:
        start.append(row)
        if not source.lenient or _fits(row, source):
            break
    if not start:
        raise no_rows()
    first = start[-1] if not source.lenient or _fits(start[-1], source) else start[0]
    named = source.found["header"] = isinstance(first, dict)
    n_rows, columns = (_from_objects if named else _from_arrays)(chain(start, rows), first, source)
    if named and not columns and source.n_sparse:
        columns[unnamed(0)] = [0] * n_rows
    if not (columns or source.faults):
        raise InvalidInput("no-columns", "The rows are empty. Give each at least one value.")
    if y is not None:
        if LABELS in columns:
            detail = "The rows have a column 'y', and so do the labels. Rename it."
            raise InvalidInput("repeated-name", detail)
        columns[LABELS] = y
    return source.frame(n_rows, columns, labels_apart=y is not None, omits_zeros=named)


def _fits(row: object, source: Source) -> bool:
    if isinstance(row, list) and source.widths:
        return len(row) in source.widths
    return isinstance(row, list | dict)


def _wrong_shape(row: int, value: object, shape: str) -> InvalidInput:
    return InvalidInput(
        "invalid-rows",
        f"Row {row} is {show(value)}, not {shape}. Send every row as an array, such as "
        "[[1, 2], [3, 4]], or every row as an object keyed by column.",
    )


def _from_arrays(
    rows: Iterable[Any], first: Any, source: Source
) -> tuple[int, dict[str, list[Any]]]:
    values, n_rows, width = list[Any](), 0, len(first) if isinstance(first, list) else 0
    source.limits.check_columns(width)
    for n_rows, row in enumerate(rows, 1):
        if isinstance(row, list) and len(row) == width:
            values += row
            continue
        refusal = _wrong_shape(n_rows - 1, row, "an array")
        if isinstance(row, list):
            refusal = InvalidInput(
                "ragged-row",
                f"Row {n_rows - 1} has {counted(len(row), 'value')}, but "
                f"{'the others have' if source.lenient else 'row 0 has'} {width}. "
                "Give every row the same number, with null for a missing value.",
            )
        source.fault(n_rows - 1, refusal)
        source.limits.check_bytes(8 * width * n_rows)
        values += [None] * width
    return n_rows, {unnamed(j): values[j::width] for j in range(width)}


def _from_objects(rows: Iterable[Any], _: Any, source: Source) -> tuple[int, dict[str, list[Any]]]:
    columns: dict[str, list[Any]] = {}
    n_rows = n_values = 0

    def pad(name: str, length: int) -> None:
        absent = 0 if source.n_sparse and position_of(name.strip().lower()) is not None else None
        columns[name] += [absent] * (length - len(columns[name]))

    for n_rows, row in enumerate(rows, 1):
        if not isinstance(row, dict):
            source.fault(n_rows - 1, _wrong_shape(n_rows - 1, row, "an object"))
            continue
        for name, value in row.items():
            if (column := columns.get(name)) is None:
                source.limits.check_columns(len(columns) + 1)
                column = columns[name] = []
            if len(column) < n_rows - 1:
                pad(name, n_rows - 1)
            column.append(value)
        # Rows with keys of their own make a table far larger than their text.
        n_values += len(row)
        if n_rows * len(columns) > n_values:
            source.limits.check_gaps(n_rows * len(columns), n_values)
        if not n_rows % 1024:
            stop_if_gone()
    for name in [name for name, column in columns.items() if len(column) < n_rows]:
        pad(name, n_rows)
    return n_rows, columns
