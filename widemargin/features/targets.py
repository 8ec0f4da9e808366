"""The column to predict, for training and for evaluation."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solver.arrays import Ints
from widemargin.errors import InvalidInput, Notes, Notice
from widemargin.features.locating import locate_target
from widemargin.features.recipe import Recipe
from widemargin.features.vocabulary import Vocabulary, sort_key
from widemargin.tables import Series, Table, Value
from widemargin.tables.names import counted, listing, show
from widemargin.tables.series import Floats, Indices
from widemargin.tables.values import refuse_mixed_labels

# Novelty detection is scored as two classes, numbered in the order of its answers.
ANOMALOUS, NORMAL = 0, 1
NOVELTY_LABELS: list[Value] = [-1, 1]

_FEW_FRACTIONAL_CLASSES = 20


def numbers_of(table: Table, name: str, role: str) -> Floats:
    cells = table.column(name)
    if cells.type != "number":
        row = int(cells.gaps().argmin())
        raise InvalidInput(
            "not-a-number",
            f"Row {row}, column {show(name)}: {show(cells.take(np.array([row])).values()[0])} is "
            f"not a number, which {role} must be. Name a column of numbers, or change `task`.",
        )
    _refuse_strays(cells.problem)
    return cells.as_numbers()


def _refuse_strays(problem: str | None) -> None:
    if problem:
        cure = "or read the data with the column's type in `types`"
        detail = problem.replace("or leave the column out with `drop`", cure)
        raise InvalidInput("unusable-column", detail)


def labels_of(table: Table, name: str, meant: Mapping[str, Value]) -> Series:
    """The column, with each spelling that is a key of `meant` read as its value."""
    cells = table.column(name)
    if cells.type == "vector":
        detail = f"The target {show(name)} holds lists. Name a column with one label in each row."
        raise InvalidInput("unusable-column", detail)
    if not meant:
        return cells
    (codes, levels), spellings, values = cells.coded(), Vocabulary([*meant]), [*meant.values()]
    own = Vocabulary(levels)
    values = [levels[k] if (k := own.find(value)) >= 0 else value for value in values]
    levels = [values[k] if (k := spellings.find(level)) >= 0 else level for level in levels]
    merged = {label: code for code, label in enumerate(dict.fromkeys(levels))}
    codes = np.array([*map(merged.__getitem__, levels), -1], np.int32)[codes]
    return Series("category", codes=codes, levels=list(merged))


def is_continuous(values: Sequence[Value], n_rows: int) -> bool:
    """Of a target's different values. A few fractions that recur, as half stars do, are labels."""
    is_varied = len(values) > min(_FEW_FRACTIONAL_CLASSES, max(2, n_rows / 2))
    return is_varied and any(isinstance(v, float) and not v.is_integer() for v in values)


def class_numbers(
    cells: Series, name: str, rows: Indices, max_classes: int, warnings: list[Notice]
) -> tuple[NDArray[np.int64], list[Value]]:
    """Each kept row's class, and the sorted labels."""
    if cells.type == "number":
        _refuse_strays(cells.problem)
    codes, levels = cells.coded()
    if len(set(map(type, levels))) > 1:
        refuse_mixed_labels(name, cells.values())
    kept = np.flatnonzero(np.bincount(codes[rows], minlength=len(levels))).tolist()
    if is_continuous([levels[code] for code in kept], len(rows)):
        raise InvalidInput(
            "continuous-target",
            f"The target {show(name)} has {len(kept):,} different values, with fractions, so "
            'it looks continuous. Set `task` to "regression", or give each class a label.',
        )
    if len(kept) > max_classes:
        raise InvalidInput(
            "too-many-classes",
            f"The target {show(name)} has {len(kept):,} classes, and the limit is {max_classes:,}. "
            'For a quantity set `task` to "regression"; else raise WIDEMARGIN_MAX_CLASSES.',
        )
    kept.sort(key=lambda code: sort_key(levels[code]))
    classes = [levels[code] for code in kept]
    lost = [levels[code] for code in sorted(set(range(len(levels))) - set(kept))]
    if len(classes) < 2:
        raise InvalidInput(
            "one-class",
            f"The target {show(name)} has only one class, {listing(classes)}"
            f"{', among the rows with a weight above 0' if lost else ''}. "
            'Add rows of another class, or set `task` to "novelty".',
        )
    if lost:
        detail = f"The model will never predict {listing(lost)}: all such rows have weight 0."
        warnings.append(Notice(code="class-without-weight", detail=detail))
    numbers = np.zeros(len(levels), dtype=np.int64)
    numbers[kept] = np.arange(len(kept))
    return numbers[codes[rows]], classes


@dataclass(frozen=True)
class Anomalies:
    """The one label that is `anomalous`, or else the one that is normal."""

    label: Value
    anomalous: bool

    @classmethod
    def named(cls, positive: Value | None, normal: Value | None) -> "Anomalies | None":
        if positive is not None and normal is not None:
            detail = "`positive` and `normal` each settle what an anomaly is. Give one of them."
            raise InvalidInput("conflicting-params", detail)
        if positive is not None:
            return cls(positive, anomalous=True)
        return None if normal is None else cls(normal, anomalous=False)

    @staticmethod
    def refuse_normal(normal: Value | None) -> None:
        if normal is not None:
            detail = "`normal` is for novelty detection. Remove it, or name a class in `positive`."
            raise InvalidInput("conflicting-params", detail)

    def classes(self, cells: Series, name: str, rows: Indices) -> tuple[Ints, list[Notice]]:
        codes, levels = cells.coded()
        notes = Notes()
        places = Vocabulary([self.label]).match(levels, name, notes)
        named = np.array(places)[codes[rows]] == 0
        if not named.any():
            detail = f"No row of {show(name)} is {show(self.label)}. It has {listing(levels)}."
            notes.add("unseen-label", detail)
        return np.where(named == self.anomalous, ANOMALOUS, NORMAL), notes.notices()


@dataclass(frozen=True)
class Targets:
    """The rows that have a target, and its `values`: numbers, or places among the `labels`.

    Labels that the model does not know come after its own.
    """

    rows: Ints
    values: NDArray[Any]
    labels: list[Value]
    warnings: list[Notice]


def read_targets(
    table: Table,
    recipe: Recipe,
    classes: list[Value] | Anomalies | None,
    name: str | None = None,
    meant: Mapping[str, Value] | None = None,
) -> Targets:
    name = locate_target(table, recipe.expected, name)
    cells = labels_of(table, name, {**recipe.labels, **(meant or {})})
    rows = np.flatnonzero(~cells.gaps())
    if not len(rows):
        raise InvalidInput("no-target", f"Column {show(name)} has no values to compare with.")
    notices = []
    if len(rows) < table.n_rows:
        detail = f"Left out {counted(table.n_rows - len(rows), 'row')} with no {show(name)}."
        notices.append(Notice(code="rows-without-target", detail=detail))
    if classes is None:
        return Targets(rows, numbers_of(table, name, "a regression target")[rows], [], notices)
    if isinstance(classes, Anomalies):
        values, doubts = classes.classes(cells, name, rows)
        return Targets(rows, values, NOVELTY_LABELS, notices + doubts)
    codes, levels = cells.coded()
    known = Vocabulary(classes)
    places = np.array(known.match(levels, name, notes := Notes()))
    notices += notes.notices()
    if unseen := [levels[k] for k in np.flatnonzero(places < 0)]:
        count = int(np.count_nonzero(places[codes[rows]] < 0))
        detail = (
            f"The model has never seen {listing(unseen)} ({counted(count, 'row')}), and cannot "
            f"predict them. It knows {listing(classes)}.{known.likely_cause(unseen[0])}"
        )
        if alike := {str(label): like for label in unseen[:20] if (like := known.lookalike(label))}:
            cure = json.dumps({label: like[0] for label, like in alike.items()}, ensure_ascii=False)
            detail += f' If they mean the same, add `"labels": {cure}` to the request.'
        notices.append(Notice(code="unseen-label", detail=detail))
        places[places < 0] = len(classes) + np.arange(len(unseen))
    return Targets(rows, places[codes[rows]], classes + unseen, notices)
