"""Whether a target holds classes or a quantity."""

import numpy as np
from scipy import sparse

from solver.arrays import Ints, Rows
from widemargin.features import evidence
from widemargin.features.encoders import ENCODERS
from widemargin.features.encoders.base import Context
from widemargin.features.matrix import side_by_side
from widemargin.features.meaning import words_of
from widemargin.features.selection import Task
from widemargin.features.targets import is_continuous
from widemargin.tables import Table
from widemargin.tables.names import counted
from widemargin.tables.notation import Notation
from widemargin.tables.series import Floats, Indices

_FEW_CLASSES = 20
_LABELS = {"class", "label", "category", "code", "id", "type", "kind", "cluster", "group", "intent"}
_MOST_COLUMNS = 1000  # that are looked at


def task_of(table: Table, target: str) -> tuple[Task, str]:
    """With the reason."""
    cells = table.column(target)
    if cells.type != "number":
        return "classification", "The target holds labels."
    rows = np.flatnonzero(~np.isnan(cells.as_numbers()))
    y = cells.as_numbers()[rows]
    values, sizes = np.unique(y, return_counts=True)
    count, usual = len(values), np.median(sizes) if len(sizes) else 0
    found = f"The target has {counted(count, 'different number')} in {counted(len(y), 'row')}"
    if is_continuous(values.tolist(), len(y)):
        return "regression", f"{found}, with fractions."
    if count < 6 or (count <= _FEW_CLASSES and usual > 1 + (count >= 10)):
        return "classification", f"{found}."
    if usual < 2:
        return "regression", f"{found}, few of which recur."
    if _LABELS & {*words_of(target)[-1:]}:
        return "classification", f"{found}, and is named like a label."
    is_numbering = values[0] in (0, 1) and np.ptp(values) + 1 == count
    if is_numbering and np.ptp(sizes) <= 1:
        return "classification", f"{found}, all equally common."
    ordered = evidence.order_matters(y, lambda places: _features(table, target, rows[places]))
    if ordered is not None:
        like = "alike, as with a quantity" if ordered else "no more alike than any others"
        task: Task = "regression" if ordered else "classification"
        return task, f"{found}, and rows with neighbouring numbers are {like}."
    if is_numbering and 3 * sizes.min() >= usual >= 5:
        return "classification", f"{found}, which count from {values[0]:g} and are all common."
    return "regression", f"{found}."


def _features(table: Table, target: str, rows: Indices) -> Rows:
    """Roughly as a model would see those rows, with numbers as ranks so that none dominates."""
    if table.sparse is not None:
        X = table.sparse[rows]
        sizes = abs(X).max(axis=0).toarray().ravel() if X.shape[1] <= 100 * _MOST_COLUMNS else None
        return X if sizes is None else X @ sparse.diags_array(1 / np.where(sizes, sizes, 1))
    blocks: list[Floats | Ints] = []
    starts = [0]
    for name in [name for name in table.cells if name != target][:_MOST_COLUMNS]:
        cells = table.cells[name].take(rows)
        if cells.numbers is not None and cells.type != "vector":
            blocks.append(2 * evidence.ranks(np.nan_to_num(cells.numbers)) / len(rows))
            starts.append(starts[-1] + 1)
        elif not cells.gaps().all():
            encoder = ENCODERS[cells.type].fit(name, cells, None, None)
            blocks.append(encoder.encode(cells, Context(Notation())))
            starts.append(starts[-1] + encoder.width)
    return side_by_side(blocks, starts, len(rows))
