"""Weka's ARFF, with dense or sparse rows. Its header declares each column's type."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from app.admission import while_wanted
from app.errors import InvalidInput
from app.tables.cells import Cells, plain_numbers
from app.tables.formats.grid import coded
from app.tables.formats.source import Source, filled_lines
from app.tables.names import LABELS, counted, show
from app.tables.table import Frame

SIGNATURE = r"(?i)(\s*+%.*+)*+\s*@relation\b"

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(
    rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{.*\}}|\w+)\s*({_QUOTED}|[^\s%]+)?"
)
_TOKEN = re.compile(rf"{_QUOTED}|%.*|[{{}}]|[^\s,{{}}%]+")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_FIELDS = {
    "yyyy": "%Y",
    "yy": "%y",
    "MMM": "%b",
    "MM": "%m",
    "M": "%m",
    "dd": "%d",
    "d": "%d",
    "HH": "%H",
    "hh": "%I",
    "mm": "%M",
    "ss": "%S",
    "SSS": "%f",
    "a": "%p",
    "Z": "%z",
}
_NUMERIC = ("numeric", "real", "integer")
_MOST_NAMED = 1000  # columns of sparse rows that are worth a dense column each


@dataclass(frozen=True)
class _Attribute:
    name: str
    kind: str  # numeric, nominal, string or date
    omitted: str | None  # what a sparse row means by leaving it out
    pattern: str | None = None  # of a date, for strptime


def parse(path: Path, source: Source) -> Frame:
    with source.text(path) as text:
        lines = ((number, line.strip()) for number, line in filled_lines(text, "%"))
        attributes = list(_header(lines))
        source.limits.check_columns(min(len(attributes), _MOST_NAMED))
        rows, columns, values, n_rows, is_sparse = [], [], [], 0, False
        for n_rows, (number, line) in enumerate(lines, 1):
            source.limits.check_rows(n_rows)
            is_sparse |= line.startswith("{")
            try:
                positions, found = _row(number, line, len(attributes))
            except InvalidInput as refusal:
                source.fault(n_rows - 1, refusal)
                continue
            rows += [n_rows - 1] * len(found)
            columns += positions
            values += found
    schema = {"row": pl.Int32, "column": pl.Int32, "value": pl.String}
    entries = pl.DataFrame([rows, columns, values], schema, orient="col")
    others = [j for j, attribute in enumerate(attributes) if attribute.kind != "numeric"]
    if is_sparse and len(attributes) > _MOST_NAMED and len(others) <= 1:
        return _as_features(
            entries, attributes, (others or [len(attributes) - 1])[0], n_rows, source
        )
    source.check_shape(n_rows, len(attributes))
    source.limits.check_gaps(n_rows * len(attributes), entries.height, _MOST_NAMED)
    source.found |= {"header": True, "decimal": "."}
    parts = entries.partition_by("column", as_dict=True)
    cells = {
        each.name: _cells(each, parts.get((j,), entries.clear()), n_rows)
        for j, each in while_wanted(enumerate(attributes))
    }
    return source.frame(n_rows, cells)


def _broken(line: int, fault: str) -> InvalidInput:
    return InvalidInput("broken-line", f"Line {line}: {fault}.")


def _unquoted(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"" or token[-1] != token[0]:
        return token
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), token[1:-1])


def _header(lines: Iterator[tuple[int, str]]) -> Iterator[_Attribute]:
    names, number = set[str](), 1
    for number, line in lines:
        if line.lower().startswith("@relation"):
            continue
        if line.lower().startswith("@data") and names:
            return
        if not (found := _ATTRIBUTE.match(line)):
            raise _broken(
                number, f"{show(line)} is not `@attribute name type`. Rows go after `@data`"
            )
        name, kind = _unquoted(found[1]), found[2].lower()
        if name in names:
            raise _broken(number, f"the attribute {show(name)} is declared twice. Rename one")
        names.add(name)
        if kind.startswith("{"):
            yield _Attribute(name, "nominal", _unquoted(_TOKEN.findall(found[2])[1]))
        elif kind == "date" and found[3]:
            pattern = re.sub(
                r"'([^']*)'|([A-Za-z])\2*",
                lambda m: m[1] or _FIELDS.get(m[0], m[0]),
                _unquoted(found[3]),
            )
            yield _Attribute(name, kind, None, pattern)
        elif kind in (*_NUMERIC, "string", "date"):
            yield _Attribute(name, *(("numeric", "0") if kind in _NUMERIC else (kind, None)))
        else:
            raise _broken(number, f"the type {show(kind)} is not numeric, nominal, string or date")
    raise _broken(number, "the file ends with no `@data`")


def _row(number: int, line: str, width: int) -> tuple[list[int], list[str | None]]:
    tokens = [token for token in _TOKEN.findall(line) if token[0] != "%"]
    if "{" in tokens[1:]:
        raise _broken(number, "a row's own weight is not read. Make the weights an attribute")
    if tokens[:1] == ["{"]:
        indices, tokens = tokens[1:-1:2], tokens[2::2]
        positions = [
            int(index)
            for index in indices
            if index.isascii() and index.isdigit() and len(index) < 10
        ]
        if (
            not len({*positions}) == len(indices) == len(tokens)
            or "}" in tokens
            or max(positions, default=0) >= width
        ):
            raise _broken(
                number, f"write {{index value, ...}}, with each index once and below {width}"
            )
    elif len(tokens) != width:
        detail = (
            f"Line {number} has {counted(len(tokens), 'value')}, but the header declares {width:,}."
        )
        raise InvalidInput(
            "ragged-row", f"{detail} Write ? for a missing one, and quote any with spaces."
        )
    else:
        positions = list(range(width))
    return positions, [None if token == "?" else _unquoted(token) for token in tokens]


def _cells(attribute: _Attribute, entries: pl.DataFrame, n_rows: int) -> Cells:
    texts = pl.repeat(attribute.omitted, n_rows, dtype=pl.String, eager=True)
    texts = texts.scatter(entries["row"], entries["value"])
    numbers = texts.cast(pl.Float64, strict=False)
    if attribute.kind == "numeric" and numbers.null_count() == texts.null_count():
        return plain_numbers(numbers.to_numpy())
    cells = coded(texts)
    if attribute.pattern:
        return replace(cells, levels=[_in_iso(str(text), attribute) for text in cells.levels])
    if attribute.kind != "nominal":
        return cells
    whole = all(re.fullmatch(r"-?[1-9][0-9]{0,14}|0", str(level)) for level in cells.levels)
    return replace(
        cells, type="category", levels=[*map(int, cells.levels)] if whole else cells.levels
    )


def _in_iso(text: str, attribute: _Attribute) -> str:
    try:
        return str(datetime.strptime(text, attribute.pattern or "")).removesuffix(" 00:00:00")
    except (ValueError, re.error):
        detail = f"Column {show(attribute.name)}: {show(text)} does not have its declared format."
        raise InvalidInput(
            "broken-line", f"{detail} Correct one of them, or declare none."
        ) from None


def _as_features(
    entries: pl.DataFrame, attributes: list[_Attribute], label: int, n_rows: int, source: Source
) -> Frame:
    """Wide, sparse rows are kept as a LIBSVM file's are."""
    source.limits.check_features(len(attributes) - 1)
    is_label = entries["column"] == label
    features = entries.filter(~is_label)
    rows, columns = features["row"].to_numpy(), features["column"].to_numpy()
    values: Any = features["value"].cast(pl.Float64, strict=False).to_numpy()
    wrong = ~np.isfinite(values)
    for row, column in zip(rows[wrong].tolist(), columns[wrong].tolist(), strict=True):
        detail = (
            f"Row {row}, column {show(attributes[column].name)}: wide, sparse rows need a number."
        )
        source.fault(row, InvalidInput("broken-line", detail))
    places = rows[~wrong], (columns - (columns > label))[~wrong].astype(np.int32)
    matrix = csr_array((values[~wrong], places), (n_rows, len(attributes) - 1))
    matrix.eliminate_zeros()
    source.found["n_features"] = matrix.shape[1]
    source.notes.add(
        "columns-renamed",
        f"Past {_MOST_NAMED:,} attributes, sparse rows stay sparse: {show(attributes[label].name)} "
        "is the column y, and the others are x1, x2 and so on.",
    )
    y = _cells(attributes[label], entries.filter(is_label), n_rows)
    return source.frame(n_rows, {LABELS: y}, sparse=matrix, labels_apart=True)
