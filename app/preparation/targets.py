"""The column to predict, for training and for evaluation."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.errors import InvalidInput, Notice
from app.preparation.locating import locate_target
from app.preparation.matching import Vocabulary, sort_key
from app.preparation.recipe import Recipe
from app.tables import Table, Value
from app.tables.cells import Floats, Indices
from app.tables.json_rows import refuse_mixed_labels
from app.tables.names import counted, listing, show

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
        cure = "or upload again with the column's type in `types`"
        detail = problem.replace("or leave the column out with `drop`", cure)
        raise InvalidInput("unusable-column", detail)


def class_numbers(
    table: Table, name: str, rows: Indices, max_classes: int, warnings: list[Notice]
) -> tuple[NDArray[np.int64], list[Value]]:
    """Each kept row's class, and the sorted labels."""
    cells = table.column(name)
    if cells.type == "number":
        _refuse_strays(cells.problem)
    codes, levels = cells.coded()
    if len(set(map(type, levels))) > 1:
        refuse_mixed_labels(name, cells.values())
    kept = np.flatnonzero(np.bincount(codes[rows], minlength=len(levels))).tolist()
    fraction = next((v for v in levels if isinstance(v, float) and not v.is_integer()), None)
    # A few fractions that recur, such as half-star ratings, are labels.
    if fraction is not None and len(kept) > min(_FEW_FRACTIONAL_CLASSES, max(2, len(rows) / 2)):
        raise InvalidInput(
            "continuous-target",
            f"The target {show(name)} has {len(kept):,} different values such as {fraction}, so "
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


def read_targets(
    table: Table, recipe: Recipe, classes: list[Any] | None
) -> tuple[NDArray[np.int64], Any, list[Notice]]:
    """The rows that have a target, and their targets: a list of labels spelled as in `classes`,
    or with no classes an array of numbers."""
    name = locate_target(table, recipe.expected)
    cells = table.column(name)
    rows = np.flatnonzero(~cells.gaps())
    if not len(rows):
        raise InvalidInput("no-target", f"Column {show(name)} has no values to compare with.")
    notices = []
    if len(rows) < table.n_rows:
        detail = f"Left out {counted(table.n_rows - len(rows), 'row')} with no {show(name)}."
        notices.append(Notice(code="rows-without-target", detail=detail))
    if classes is None:
        return rows, numbers_of(table, name, "a regression target")[rows], notices
    codes, levels = cells.coded()
    known = Vocabulary(classes)
    places, respelled = known.match(levels, name)
    notices += respelled
    labels = [v if k < 0 else classes[k] for v, k in zip(levels, places, strict=True)]
    if unseen := [v for v, k in zip(levels, places, strict=True) if k < 0]:
        count = int(np.count_nonzero(np.array(places)[codes[rows]] < 0))
        detail = (
            f"The model has never seen {listing(unseen)} ({counted(count, 'row')}), and cannot "
            f"predict them. It knows {listing(classes)}.{known.likely_cause(unseen[0])}"
        )
        notices.append(Notice(code="unseen-label", detail=detail))
    return rows, [labels[code] for code in codes[rows].tolist()], notices
