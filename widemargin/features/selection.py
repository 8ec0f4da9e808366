"""Choose the rows, the target and the columns to train on, or say why they will not do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from widemargin.errors import InvalidInput, Notice
from widemargin.features.encoders import ENCODERS, kind_of
from widemargin.features.encoders.base import Transform
from widemargin.features.encoders.text_scores import MOST_SCORED_CLASSES
from widemargin.features.kernel_matrix import check_kernel_matrix
from widemargin.features.pretrained import Pretrained
from widemargin.features.targets import (
    ANOMALOUS,
    NORMAL,
    NOVELTY_LABELS,
    Anomalies,
    class_numbers,
    labels_of,
    numbers_of,
)
from widemargin.tables import Series, Table, Value
from widemargin.tables.names import LABELS, counted, fold, listing, show
from widemargin.tables.series import Floats, Indices

Task: TypeAlias = Literal["classification", "regression", "novelty"]


@dataclass(frozen=True, eq=False)
class Selection:
    target: str | None
    weight: str | None
    rows: NDArray[np.int64]
    y: NDArray[Any] | None  # aligned to rows, as are the weights
    classes: list[Value] | None
    weights: Floats | None
    warnings: list[Notice]
    columns: list[str] | None  # None stands for all of a LIBSVM table's features but `dropped`
    dropped: list[str]
    unweighted: Sequence[Value] = ()  # classes that a class weight of 0 has left out
    anomalies: Anomalies | None = None  # if novelty detection has labels, which `y` then holds
    positive: int | None = None
    text: Sequence[str] = ()
    encoder: Pretrained | None = None
    transforms: Mapping[str, Transform] = field(default_factory=dict)
    labels_meant: dict[str, Value] = field(default_factory=dict)

    @property
    def labels(self) -> list[Value]:
        """What the numbers in `y` stand for."""
        return NOVELTY_LABELS if self.anomalies else self.classes or []

    @property
    def has_terms(self) -> bool:
        return any(name not in self.transforms for name in self.text)

    @property
    def n_classes(self) -> int:
        return len(self.labels)


def select(
    table: Table,
    *,
    task: Task,
    target: str | None = None,
    columns: list[str] | None = None,
    drop: list[str] | None = None,
    weight: str | None = None,
    precomputed: bool = False,
    max_classes: int = 1000,
    anomalies: Anomalies | None = None,
    text: list[str] | None = None,
    transforms: Mapping[str, Transform] | None = None,
    labels: dict[str, Value] | None = None,
    every_column: bool = False,
) -> Selection:
    """With `every_column`, all that the request allows are listed, usable or not."""
    named = {"target": [target], "weight": [weight], "columns": columns, "drop": drop}
    transforms, labels = transforms or {}, labels or {}
    refuse_unknown(table, named | {"text": text, "transforms": [*transforms]})
    has_labels = task != "novelty" or anomalies is not None
    if has_labels and target is None:
        target = table.default_target
        if target is None:
            raise InvalidInput(
                "no-target",
                "Name the column to predict in `target`, or send labels as `y`. "
                f"The columns are {_some_columns(table)}.",
            )
    elif target is None and table.labels_apart:
        target = LABELS
    _refuse_two_roles(target, weight, columns or [])

    warnings: list[Notice] = []
    labelled = np.ones(table.n_rows, dtype=bool)
    if has_labels and target is not None:
        labelled = _labelled_rows(table, target, warnings)
    weights = None if weight is None else _weights(table, weight, labelled)
    rows = np.flatnonzero(labelled if weights is None else labelled & (weights > 0))
    y: NDArray[Any] | None = None
    classes = None
    if task == "classification" and target is not None:
        y, classes = class_numbers(
            labels_of(table, target, labels), target, rows, max_classes, warnings
        )
    elif task == "regression" and target is not None:
        y = numbers_of(table, target, "a regression target")[rows]
    elif anomalies and target is not None:
        y = _normal_or_not(labels_of(table, target, labels), target, rows, anomalies, warnings)

    scored = [name for name, transform in transforms.items() if transform == "score"]
    text = [*dict.fromkeys([*(text or ()), *scored])]
    if scored and (task == "novelty" or len(classes or ()) > MOST_SCORED_CLASSES):
        detail = f"transforms: score needs a quantity, or at most {MOST_SCORED_CLASSES} classes."
        raise InvalidInput("invalid-transform", f"{detail} Remove it.")
    dropped = [name for name in dict.fromkeys([target, weight, *(drop or ())]) if name is not None]
    used = _candidates(table, columns, dropped)
    if precomputed:
        dropped += check_kernel_matrix(table, used, dropped)
    elif table.sparse is None and not every_column:
        used, text = _usable(table, used or [], text, transforms)
    _refuse_unfit(
        table, [] if precomputed or table.sparse is not None else used or [], text, transforms
    )
    dropped = [name for name in dropped if table.sparse_position(name) is not None]
    if not (table.n_sparse - len(dropped) if used is None else used):
        raise InvalidInput(
            "no-columns",
            "No column is left to learn from. Keep at least one with numbers, categories, "
            "dates or text beside the target.",
        )
    kept_weights = None if weights is None else weights[rows]
    return Selection(
        target,
        weight,
        rows,
        y,
        classes,
        kept_weights,
        warnings,
        used,
        dropped,
        anomalies=anomalies,
        text=text or (),
        transforms=transforms,
        labels_meant=labels,
    )


def refuse_unknown(table: Table, named: Mapping[str, Sequence[str | None] | None]) -> None:
    for role, names in named.items():
        for name in names or ():
            if name is not None and name not in table:
                raise _unknown_column(table, role, name)


def _usable(
    table: Table, names: list[str], text: list[str], transforms: Mapping[str, str]
) -> tuple[list[str], list[str]]:
    """With the texts among them. A text that is not named is only the last resort."""
    named = {*text, *transforms}
    for name in names:
        if (problem := table.cells[name].problem) and name not in text:
            raise InvalidInput("unusable-column", problem)
    used = [name for name in names if name in named or table.cells[name].type != "text"]
    return (used, text) if used else (names, names)


def _refuse_unfit(
    table: Table, used: list[str], text: list[str], transforms: Mapping[str, str]
) -> None:
    for role, names in (("text", text), ("transforms", transforms)):
        if names and not used:
            detail = (
                f"`{role}` is for a table's columns, not for sparse features or a kernel matrix."
            )
            raise InvalidInput("conflicting-columns", f"{detail} Remove it.")
        for name in (name for name in names if name not in used):
            detail = (
                f"`{role}` names {show(name)}, which is not a column of a table that the model "
                "uses."
            )
            raise InvalidInput(
                "conflicting-columns", f"{detail} Check `columns`, `drop` and `target`."
            )
    for name in (name for name in text if table.cells[name].numbers is not None):
        detail = (
            f"`text` names {show(name)}, a {table.cells[name].type} column. Read it with "
            f"`types={name}:text`."
        )
        raise InvalidInput("conflicting-columns", detail)
    for name, transform in transforms.items():
        kind = "text" if name in text else table.cells[name].type
        possible = ("score",) if name in text else ENCODERS[kind].TRANSFORMS
        is_time = kind == "number" and kind_of(table.cells[name], transform) == "date"
        if transform not in possible and not is_time:
            cure = f"Use {' or '.join(possible)}." if possible else "Remove it."
            detail = f"transforms: {transform} is not for {show(name)}, a {kind} column. {cure}"
            raise InvalidInput("invalid-transform", detail)


def _normal_or_not(
    cells: Series, target: str, rows: Indices, anomalies: Anomalies, warnings: list[Notice]
) -> NDArray[np.int64]:
    y, doubts = anomalies.classes(cells, target, rows)
    for doubt in doubts:
        if doubt.code == "unseen-label":
            cure = " If all rows are normal, name their label in `normal`." * anomalies.anomalous
            raise InvalidInput("unknown-label", doubt.detail + cure)
    if NORMAL not in y:
        raise InvalidInput("one-class", "positive: every row has that label. Add normal rows.")
    warnings += doubts
    if count := int(np.count_nonzero(y == ANOMALOUS)):
        detail = (
            f"The model learns what is normal, so {counted(count, 'anomalous row')} only score it."
        )
        warnings.append(Notice(code="anomalies-left-out", detail=detail))
    return y


def _some_columns(table: Table) -> str:
    features = f"x1 to x{table.n_sparse}, " if table.n_sparse else ""
    return features + listing(table.cells, most=20)


def _unknown_column(table: Table, field: str, name: str) -> InvalidInput:
    folded = {fold(other): other for other in list(table.cells)[:2000]}
    near = get_close_matches(fold(name[:200]), folded, n=1)
    cure = f"Did you mean {show(folded[near[0]])}?" if near else f"Use {_some_columns(table)}."
    return InvalidInput(
        "unknown-column", f"`{field}` names {show(name)}, but there is no such column. {cure}"
    )


def _refuse_two_roles(target: str | None, weight: str | None, columns: list[str]) -> None:
    if weight is not None and weight == target:
        detail = f"Column {show(weight)} is both the target and `weight`. Choose another weight."
        raise InvalidInput("conflicting-columns", detail)
    for role, name in (("target", target), ("weight", weight)):
        if name in columns:
            detail = f"Column {show(name)} is the {role}. Take it out of `columns`."
            raise InvalidInput("conflicting-columns", detail)


def _labelled_rows(table: Table, target: str, warnings: list[Notice]) -> NDArray[np.bool_]:
    gaps = table.column(target).gaps()
    if gaps.all():
        raise InvalidInput(
            "no-target", f"The target {show(target)} has no values. Name another in `target`."
        )
    if len(rows := np.flatnonzero(gaps)):
        detail = (
            f"Left out {counted(len(rows), 'row')} with no {show(target)}: "
            f"{listing(rows[:5].tolist(), len(rows))}."
        )
        warnings.append(Notice(code="rows-without-target", detail=detail))
    return ~gaps


def _weights(table: Table, name: str, labelled: NDArray[np.bool_]) -> Floats:
    weights = numbers_of(table, name, "`weight`")
    wrong = labelled & ~(weights >= 0)
    if wrong.any():
        row = int(wrong.argmax())
        fault = "missing" if np.isnan(weights[row]) else f"negative ({weights[row]:g})"
        raise InvalidInput(
            "invalid-weight",
            f"Row {row}, column {show(name)}: the weight is {fault}. "
            "Give a number above 0, or 0 to leave the row out.",
        )
    if not weights[labelled].any():
        raise InvalidInput(
            "invalid-weight", f"Every weight in {show(name)} is 0. Give some rows a weight above 0."
        )
    return weights


def _candidates(table: Table, columns: list[str] | None, dropped: list[str]) -> list[str] | None:
    if columns is None and table.sparse is not None:
        return None
    excluded = set(dropped) if table.sparse is None else {*dropped, LABELS}
    names = table.cells if columns is None else dict.fromkeys(columns)
    return [name for name in names if name not in excluded]
