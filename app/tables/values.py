"""Columns of values that have types of their own, as JSON's do."""

import math
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np

from app.errors import InvalidInput
from app.tables.cells import EXACT_INTEGERS, Cells, Floats, Value
from app.tables.names import counted, show
from app.tables.table import Raw

NUMBERS = frozenset((int, float))

_KINDS = {int: "a number", float: "a number", str: "text", bool: "a boolean"}


def as_cells(name: str, raw: Raw) -> Cells:
    """Numbers or vectors if that is all that there is, and else values with no type yet."""
    if isinstance(raw, Cells):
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
                return Cells("number", numbers, whole=float not in kinds)
    index: dict[tuple[bool, Value], int] = {}  # to a dict, true and 1 would be one key
    codes = []
    for row, value in enumerate(raw):
        if fault := scalar_fault(value):
            raise InvalidInput(fault[0], f"Row {row}, column {show(name)}: {fault[1]}.")
        codes.append(
            -1 if value is None else index.setdefault((isinstance(value, bool), value), len(index))
        )
    return Cells("text", codes=np.array(codes, np.int32), levels=[value for _, value in index])


def scalar_fault(value: object) -> tuple[str, str] | None:
    """A slug and a cure, unless it is null, a boolean, a string or a finite number."""
    if value is None or isinstance(value, str):
        return None
    if not isinstance(value, int | float):
        return (
            "nested-value",
            f"{show(value)} is not a single value. Give each of its parts a column",
        )
    if -(2**63) <= value < 2**64 if isinstance(value, int) else math.isfinite(value):
        return None
    cure = "Send a finite number, or null for a missing value"
    return "not-finite", f"the number is NaN, infinite or too long. {cure}"


def as_vectors(name: str, raw: Raw) -> Cells:
    if isinstance(raw, Cells) and raw.type == "vector":
        return raw
    values = raw.values() if isinstance(raw, Cells) else raw
    values = [as_list(value) for value in values]
    length = next((len(value) for value in values if type(value) is list and value), 1)
    vectors, wrong = stack_vectors(values, length)
    for row in wrong[:1]:
        raise InvalidInput(
            "nested-value", f"Row {row}, column {show(name)}: {vector_fault(values[row], length)}."
        )
    return Cells("vector", vectors)


def as_list(value: Any) -> Any:
    """A file of text can only hold a vector as a string, such as "[0.1, 0.9]" or "[0.1 0.9]"."""
    if isinstance(value, str) and value[:1] + value[-1:] in ("[]", "{}"):
        with suppress(ValueError):
            return [float(each) for each in value[1:-1].split("," if "," in value else None)]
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
    return vectors, [
        row for row in np.flatnonzero(unread).tolist() if values[row] not in (None, "")
    ]


def vector_fault(value: object, length: int) -> str:
    if isinstance(value, str) and "..." in value:
        return f"{show(value)} was cut short when it was written. Save it with `tolist()`"
    found = (
        f"it has {counted(len(value), 'value')}, and"
        if isinstance(value, list) and len(value) != length
        else show(value)
    )
    return (
        f"{found} is not a vector of {counted(length, 'number')}. Give each row such a list, or "
        "null"
    )


def refuse_infinity(name: str, numbers: Floats) -> None:
    for row in np.flatnonzero(np.isinf(numbers))[:1]:
        raise InvalidInput(
            "not-finite",
            f"Row {row}, column {show(name)}: the value is infinite. "
            "Put a finite number there, or leave the cell empty.",
        )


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
