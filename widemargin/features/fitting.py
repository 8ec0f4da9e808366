"""Fit a recipe on training rows."""

from widemargin.features.encoders import ENCODERS, kind_of
from widemargin.features.encoders.sparse import SparseFeatures
from widemargin.features.encoders.text import Text
from widemargin.features.recipe import Recipe
from widemargin.features.selection import Selection
from widemargin.tables import Table
from widemargin.tables.names import LABELS, position_of
from widemargin.tables.series import Indices


def fit_recipe(table: Table, selection: Selection, subset: Indices | None = None) -> Recipe:
    """Only `selection.rows[subset]` are looked at, so that a fold learns nothing from the rest."""
    rows, weights = selection.rows, selection.weights
    if subset is not None:
        rows, weights = rows[subset], None if weights is None else weights[subset]
    inputs, names, target = [], table.row_columns, selection.target
    for name in (selection.columns or ()) if table.sparse is None else ():
        cells = table.cells[name] if len(rows) == table.n_rows else table.cells[name].take(rows)
        transform = selection.transforms.get(name)
        kind = "text" if name in selection.text else kind_of(table.cells[name], transform)
        column = ENCODERS[kind].fit(name, cells, weights, transform)
        if isinstance(column, Text):
            column = column.model_copy(update={"encoder": selection.encoder})
            if transform == "score" and selection.y is not None:
                y = selection.y if subset is None else selection.y[subset]
                column = column.scored(cells, y, weights, selection.n_classes)
        inputs.append(column)
    if table.labels_apart and target != LABELS:
        names.append(LABELS)
    return Recipe(
        inputs=tuple(inputs),  # type: ignore[arg-type]
        sparse=None if table.sparse is None else _sparse_features(table, selection),
        names=tuple(names) if table.sparse is None else (),
        target=target,
        labels=selection.labels_meant,
        decimal=table.recognised.decimal,
        missing=table.recognised.missing,
        usual_missing=table.recognised.usual_missing,
    )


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
