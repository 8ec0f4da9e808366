"""Weka's ARFF, with dense or sparse rows. Its header declares each column's type."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import islice, product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from widemargin.caller import while_wanted
from widemargin.errors import InvalidInput
from widemargin.tables.formats.grid import coded
from widemargin.tables.formats.source import Source, filled_lines
from widemargin.tables.names import LABELS, counted, show
from widemargin.tables.series import Series, plain_numbers
from widemargin.tables.table import Frame
from widemargin.tables.values import report_unusable

SIGNATURE = r"(?i)(\s*+%.*+)*+\s*@relation\b"

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(
    rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{.*\}}|\w+)\s*({_QUOTED}|[^\s%]+)?"
)
_TOKEN = re.compile(rf"{_QUOTED}|%.*|[{{}}]|[^\s,{{}}%]+")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
# The letters of Java's SimpleDateFormat, each with the forms of strptime that it accepts.
_FIELDS = {"yyy": "%Y", "y": "%y %Y", "MMM": "%b %B", "M": "%m", "d": "%d", "D": "%j"}
_FIELDS |= {"E": "%a %A", "u": "%u", "H": "%H", "k": "%H", "h": "%I", "K": "%I", "a": "%p"}
_FIELDS |= {"m": "%M", "s": "%S", "S": "%f"} | dict.fromkeys("zZX", "%z GMT%z GMT UTC")
_TYPES = dict.fromkeys(("numeric", "real", "integer"), "number")
_TYPES |= {"string": "text", "date": "date", "relational": "relational"}
_MOST_NAMED = 1000  # columns of sparse rows that are worth a dense column each


class _Attribute(NamedTuple):
    name: str
    kind: str  # a column's type, or relational
    omitted: str | None  # what a sparse row means by leaving it out
    pattern: str = ""  # of a date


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
    others = [j for j, attribute in enumerate(attributes) if attribute.kind != "number"]
    if is_sparse and len(attributes) > _MOST_NAMED and len(others) <= 1:
        label = others[0] if others else len(attributes) - 1
        return _as_features(entries, attributes, label, n_rows, source)
    source.check_shape(n_rows, len(attributes))
    source.limits.check_gaps(n_rows * len(attributes), entries.height, _MOST_NAMED)
    source.found |= {"header": True, "decimal": "."}
    parts, cells, types = entries.partition_by("column", as_dict=True), {}, {}
    for j, each in while_wanted(enumerate(attributes)):
        if each.kind == "relational":
            report_unusable(each.name, "It holds rows of its own.", source.notes)
        else:
            cells[each.name] = _cells(each, parts.get((j,), entries.clear()), n_rows)
            types[each.name] = each.kind
    return source.frame(n_rows, cells, declared_types=types)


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
            cure = "Rows go after `@data`"
            raise _broken(number, f"{show(line)} is not `@attribute name type`. {cure}")
        name, kind = _unquoted(found[1]), found[2].lower()
        if name in names:
            raise _broken(number, f"the attribute {show(name)} is declared twice. Rename one")
        names.add(name)
        if kind.startswith("{"):
            yield _Attribute(name, "category", _unquoted(_TOKEN.findall(found[2])[1]))
            continue
        if kind not in _TYPES:
            raise _broken(number, f"the type {show(kind)} is not numeric, nominal, string or date")
        if kind == "relational":  # its own attributes follow, up to its end
            end = re.compile(rf"""(?i)@end\s+['"]?{re.escape(name)}(?!\w)""")
            number = next((number for number, line in lines if end.match(line)), number)
        omitted = "0" if _TYPES[kind] == "number" else None
        yield _Attribute(name, _TYPES[kind], omitted, _unquoted(found[3] or ""))
    raise _broken(number, "the file ends with no `@data`")


def _row(number: int, line: str, width: int) -> tuple[list[int], list[str | None]]:
    tokens = [token for token in _TOKEN.findall(line) if token[0] != "%"]
    if "{" in tokens[1:]:
        raise _broken(number, "a row's own weight is not read. Make the weights an attribute")
    if tokens[:1] == ["{"]:
        indices, tokens = tokens[1:-1:2], tokens[2::2]
        positions = [int(index) for index in indices if re.fullmatch("[0-9]{1,9}", index)]
        is_paired = len({*positions}) == len(indices) == len(tokens) and "}" not in tokens
        if not is_paired or max(positions, default=0) >= width:
            cure = f"write {{index value, ...}}, with each index once and below {width}"
            raise _broken(number, cure)
    elif len(tokens) != width:
        found = f"Line {number} has {counted(len(tokens), 'value')}, but the header declares"
        cure = "Write ? for a missing one, and quote any with spaces."
        raise InvalidInput("ragged-row", f"{found} {width:,}. {cure}")
    else:
        positions = list(range(width))
    return positions, [None if token == "?" else _unquoted(token) for token in tokens]


def _cells(attribute: _Attribute, entries: pl.DataFrame, n_rows: int) -> Series:
    texts = pl.repeat(attribute.omitted, n_rows, dtype=pl.String, eager=True)
    texts = texts.scatter(entries["row"], entries["value"])
    numbers = texts.cast(pl.Float64, strict=False)
    if attribute.kind == "number" and numbers.null_count() == texts.null_count():
        return plain_numbers(numbers.to_numpy())
    cells = coded(texts)
    if attribute.kind == "date" and attribute.pattern:
        forms, pattern = _forms(attribute.pattern), attribute.pattern
        return replace(cells, levels=[_in_iso(str(text), forms, pattern) for text in cells.levels])
    whole = (re.fullmatch(r"-?[1-9][0-9]{0,14}|0", str(level)) for level in cells.levels)
    if attribute.kind == "category" and all(whole):
        return replace(cells, levels=[*map(int, cells.levels)])
    return cells


def _forms(pattern: str) -> list[str]:
    parts = []
    for found in re.finditer(r"'((?:[^']|'')+)'|([A-Za-z])\2*|''|.", pattern):
        forms = found[2] and (_FIELDS.get(found[0][:3]) or _FIELDS.get(found[2]))
        literal = (found[1] or found[0]).replace("''", "'").replace("%", "%%")
        parts.append(forms.split() if forms else [literal])
    return [*map("".join, islice(product(*parts), 32))]


def _in_iso(text: str, forms: list[str], pattern: str) -> str:
    """What does not fit the pattern says so, and is no date to any later reader."""
    for form in forms:
        with suppress(ValueError, re.error):
            moment = datetime.strptime(text, form)
            if "%y" in form and moment.year > datetime.now().year + 20:  # as Java has it
                moment = moment.replace(year=moment.year - 100)
            return str(moment).removesuffix(" 00:00:00")
    return f"{text} (not {pattern})"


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
        place = f"Row {row}, column {show(attributes[column].name)}"
        source.fault(row, InvalidInput("broken-line", f"{place}: wide, sparse rows need a number."))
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
    types = {LABELS: attributes[label].kind}
    return source.frame(n_rows, {LABELS: y}, sparse=matrix, labels_apart=True, declared_types=types)
