"""Columns of values that have types of their own, as JSON's do."""

import math
import re
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np

from widemargin.errors import InvalidInput, Notes
from widemargin.tables.names import counted, show
from widemargin.tables.series import EXACT_INTEGERS, Floats, Series, Value
from widemargin.tables.table import Raw

NUMBERS = frozenset((int, float))

_KINDS = {int: "a number", float: "a number", str: "text", bool: "a boolean"}
# What Python prints around an array or its numbers, as in [np.float32(0.5)] or tensor([0.5]).
_WRAPPING = re.compile(r"^(?:array|tensor)\(|np\.\w{1,9}\(|(?:, *dtype=[\w.]+)?\)")


def as_cells(name: str, raw: Raw) -> Series:
    """Numbers or vectors if that is all that there is, and else values with no type yet."""
    if isinstance(raw, Series):
        return raw
    kinds = set(map(type, raw))
    if list in kinds:
        return as_vectors(name, raw)
    if kinds - {type(None)} <= NUMBERS:
        with suppress(OverflowError):
            numbers = np.array(raw, dtype=np.float64)
            bound = EXACT_INTEGERS if int in kinds else np.inf
            gaps = raw.count(None) if type(None) in kinds else 0
            if np.count_nonzero(np.abs(numbers) < bound) + gaps == len(raw):
                return Series("number", numbers, whole=float not in kinds)
    index: dict[tuple[bool, Value], int] = {}  # to a dict, true and 1 would be one key
    codes = []
    for row, value in enumerate(raw):
        if fault := scalar_fault(value):
            raise _at(row, name, *fault)
        codes.append(
            -1 if value is None else index.setdefault((isinstance(value, bool), value), len(index))
        )
    return Series("text", codes=np.array(codes, np.int32), levels=[value for _, value in index])


def scalar_fault(value: object) -> tuple[str, str] | None:
    """A slug and a cure, unless it is null, a boolean, a string or a finite number."""
    if value is None or isinstance(value, str):
        return None
    if not isinstance(value, int | float):
        cure = "Give each of its parts a column"
        return "nested-value", f"{show(value)} is not a single value. {cure}"
    if -(2**63) <= value < 2**64 if isinstance(value, int) else math.isfinite(value):
        return None
    cure = "Send a finite number, or null for a missing value"
    return "not-finite", f"the number is NaN, infinite or too long. {cure}"


def as_vectors(name: str, raw: Raw) -> Series:
    if isinstance(raw, Series) and raw.type == "vector":
        return raw
    values = [*map(as_list, raw.values() if isinstance(raw, Series) else raw)]
    length = next((len(value) for value in values if type(value) is list and value), 1)
    vectors, wrong = stack_vectors(values, length)
    for row in wrong[:1]:
        raise _at(row, name, "nested-value", vector_fault(values[row], length))
    return Series("vector", vectors)


def as_list(value: Any) -> Any:
    """A file of text can only hold a vector as a string, such as "[0.1, 0.9]" or "[0.1 0.9]"."""
    text = _WRAPPING.sub("", value) if isinstance(value, str) and "(" in value else value
    if isinstance(text, str) and text[:1] + text[-1:] in ("[]", "{}"):
        with suppress(ValueError):
            return [float(each) for each in text[1:-1].split("," if "," in text else None)]
    return value


def stack_vectors(values: list[Any], length: int) -> tuple[Floats, list[int]]:
    """(row, length), with NaN for a gap, and the rows that hold anything else."""
    rows = [row for row, value in enumerate(values) if type(value) is list and len(value) == length]
    if not NUMBERS.issuperset(map(type, chain.from_iterable(map(values.__getitem__, rows)))):
        rows = [row for row in rows if NUMBERS.issuperset(map(type, values[row]))]
    vectors = np.full((len(values), length), np.nan)
    numbers = chain.from_iterable(map(values.__getitem__, rows))
    vectors[rows] = np.fromiter(numbers, float, len(rows) * length).reshape(-1, length)
    vectors[unread := ~np.isfinite(vectors).all(axis=1)] = np.nan
    return vectors, [k for k in np.flatnonzero(unread).tolist() if values[k] not in (None, "")]


def vector_fault(value: object, length: int) -> str:
    if isinstance(value, str) and "..." in value:
        return f"{show(value)} was cut short when it was written. Save it with `tolist()`"
    found, wanted = show(value), counted(length, "number")
    if isinstance(value, list) and len(value) != length:
        found = f"it has {counted(len(value), 'value')}, and"
    return f"{found} is not a vector of {wanted}. Give each row such a list, or null"


def report_unusable(name: str, cause: str, notes: Notes) -> None:
    notes.add("column-skipped", f"Column {show(name)} cannot be used, and was left out. {cause}")


def _at(row: int, name: str, slug: str, fault: str) -> InvalidInput:
    return InvalidInput(slug, f"Row {row}, column {show(name)}: {fault}.")


def refuse_mixed_labels(name: str, labels: list[Any]) -> None:
    if len({_KINDS[kind] for kind in set(map(type, labels)) if kind in _KINDS}) < 2:
        return
    kinds = [(row, _KINDS[type(v)]) for row, v in enumerate(labels) if type(v) in _KINDS]
    row, kind = next(pair for pair in kinds if pair[1] != kinds[0][1])
    fault = f"{show(labels[row])} is {kind}, but the label of row {kinds[0][0]} is {kinds[0][1]}"
    raise _at(row, name, "mixed-labels", f"{fault}. Give all labels the same type")
