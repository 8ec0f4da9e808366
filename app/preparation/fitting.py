"""Fit a recipe on training rows."""

import numpy as np

from app.errors import Notice
from app.preparation.inputs import Input, gap_notices
from app.preparation.locating import row_columns
from app.preparation.matching import sort_key
from app.preparation.matrices import SparseFeatures
from app.preparation.recipe import Recipe
from app.preparation.selection import Selection
from app.tables import Cells, Table
from app.tables.cells import Floats, Indices
from app.tables.names import LABELS, position_of


def fit_recipe(
    table: Table, selection: Selection, subset: Indices | None = None
) -> tuple[Recipe, list[Notice]]:
    """Only `selection.rows[subset]` are looked at, so that a fold learns nothing from the rest."""
    rows, weights = selection.rows, selection.weights
    if subset is not None:
        rows, weights = rows[subset], None if weights is None else weights[subset]
    inputs, filled, sparse = [], {}, None
    if table.sparse is not None:
        sparse = _sparse_features(table, selection)
    else:
        for name in selection.columns or ():
            column, gaps = _fit_input(name, table.cells[name], rows, weights)
            inputs.append(column)
            if gaps:
                filled[name] = gaps
    names = row_columns(table)
    if LABELS in table.cells and LABELS not in names and selection.target != LABELS:
        names.append(LABELS)
    target = selection.target
    recipe = Recipe(
        inputs=tuple(inputs),
        sparse=sparse,
        names=() if sparse else tuple(names),
        target=target,
        target_type=table.cells[target].type if target in table.cells else None,
        decimal=table.recognised.decimal,
        missing=table.recognised.missing,
        usual_missing=table.recognised.usual_missing,
    )
    return recipe, gap_notices(filled)


def _sparse_features(table: Table, selection: Selection) -> SparseFeatures:
    def positions(names: list[str]) -> list[int]:
        return [j for j in map(position_of, names) if j is not None]

    kept = None if selection.columns is None else tuple(positions(selection.columns))
    return SparseFeatures(
        n_features=table.n_sparse,
        index_base=table.recognised.index_base,
        kept=kept,
        dropped=tuple(sorted(positions(selection.dropped))) if kept is None else (),
    )


def _fit_input(name: str, cells: Cells, rows: Indices, weights: Floats | None) -> tuple[Input, int]:
    """The input, and how many of the rows have a gap in it."""
    values = (cells.coded()[0] if cells.numbers is None else cells.numbers)[rows]
    present = values >= 0 if cells.numbers is None else ~np.isnan(values)
    gaps = len(rows) - int(np.count_nonzero(present))
    if gaps:
        values, weights = values[present], None if weights is None else weights[present]
    if cells.numbers is not None:
        fill = _mean(values.astype(np.float64, copy=False), weights)
        if cells.type == "date":
            return Input(name=name, type="date", fill=fill, date_order=cells.date_order), gaps
        return Input(name=name, type="number", fill=fill), gaps
    totals = np.bincount(values.astype(np.intp), weights, minlength=len(cells.levels))
    seen = sorted(np.flatnonzero(totals).tolist(), key=lambda code: sort_key(cells.levels[code]))
    categories = tuple(cells.levels[code] for code in seen)
    commonest = categories[int(totals[seen].argmax())] if seen else None
    return Input(name=name, type="category", categories=categories, fill=commonest), gaps


def _mean(values: Floats, weights: Floats | None) -> float:
    """Shares are taken before the sum, which therefore cannot overflow."""
    if not len(values):
        return 0.0
    if weights is None:
        return float((values / len(values)).sum())
    shares = weights / weights.max()
    return float((values * (shares / shares.sum())).sum())
