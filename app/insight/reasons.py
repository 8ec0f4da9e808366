"""A score taken apart by column, for any kernel."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from app.errors import InvalidInput
from app.features.encoders.text import Text
from app.insight.base_row import as_values, base_row_of
from app.insight.explanation import contested, page_of, refuse_overflow, refuse_values, words
from app.insight.own_values import refuse_too_many
from app.insight.scores import tiles
from app.models.artifact import Artifact
from app.models.cache import Loaded
from app.models.inspection import cell_of, largest, sides
from app.prediction.reading import Batch
from app.prediction.service import Predictor
from app.tables.names import counted, unnamed
from solver import Prediction
from solver.arrays import Floats, Ints, Rows, dense
from solver.attribution.attributor import Attributor
from solver.attribution.moves import Budget, Method, OverBudget
from solver.cells.model import CellModel

MOST_STEPS = 6e9  # of a request: about ten seconds


@dataclass(frozen=True)
class Reason:
    """One row's. In the user's units, base + the `values` of the `columns` that moved = score.

    `parts` splits the values among the `features` that moved, at least for a text.
    """

    method: Method
    boundary: int
    score: float
    base: float
    columns: Ints
    values: Floats
    features: Ints
    parts: Floats | None


class Reasoner:
    """Explains rows against a model's base row, until its budget is spent."""

    def __init__(self, artifact: Artifact) -> None:
        refuse_precomputed(artifact)
        model, recipe = artifact.model, artifact.recipe
        self._model, self.base_row, self.budget = model, base_row_of(artifact), Budget(MOST_STEPS)
        base = self.base_row.features
        self._bases = model.pair_scores(sparse.csr_array(base[None]))[0]
        texts = [k for k, column in enumerate(recipe.inputs) if column.type == "text"]
        is_flat = recipe.sparse or all(column.type == "number" for column in recipe.inputs)
        starts = None if is_flat else np.array(recipe.starts)
        self._attributor = Attributor(model, base, self.budget, starts, texts)

    def reasons(self, X: Rows, prediction: Prediction) -> Iterator[Reason]:
        model, entries, firsts = self._model, sparse.csr_array(X), np.zeros(X.shape[0], int)
        unit, shift = model.target_scale, model.target_shift
        if isinstance(model, CellModel):
            for cell, rows in model.partition.homes(model.scaler.apply(X)):
                firsts[rows] = cell * model.boundaries_per_cell
        boundaries = contested(model, prediction)
        for tile in tiles(model, X.shape[0]):
            for row, scores in enumerate(model.pair_scores(X[tile]), tile.start):
                own, boundary = slice(*entries.indptr[row : row + 2]), boundaries[row]
                move, shares = self._attributor.shares(
                    entries.indices[own], entries.data[own], boundary
                )
                yield Reason(
                    shares.method,
                    int(firsts[row] + boundary),
                    float(scores[boundary] * unit + shift),
                    float(self._bases[boundary] * unit + shift),
                    move.columns,
                    shares.by_column * unit,
                    move.features,
                    None if shares.by_feature is None else shares.by_feature * unit,
                )


def refuse_precomputed(artifact: Artifact) -> None:
    if artifact.model.kernel.name == "precomputed":
        raise InvalidInput(
            "no-columns",
            "A precomputed kernel's inputs are similarities to training rows, so it has no columns "
            "to tell apart. Use /explain without `by`, which splits a score among those rows.",
        )


def too_much_work(done: int) -> InvalidInput:
    detail = (
        f"Only the first {counted(done, 'row')} can be explained by column in one request, for a "
        "model of this size. Send no more than that at a time."
        if done
        else "The model has too many support vectors and columns to explain even one row by "
        "column. Use /explain without `by`, or train with fewer columns or the linear kernel."
    )
    return InvalidInput("too-much-work", detail)


@np.errstate(all="ignore")
def explain(predictor: Predictor, loaded: Loaded, rows: Batch, top: int | None) -> dict[str, Any]:
    """The fields of `ColumnExplanations`, as plain values."""
    artifact, count = loaded.artifact, rows.X.shape[0]
    refuse_too_many(count)
    reasoner = Reasoner(artifact)
    base_row = reasoner.base_row.values
    refuse_values(_size(artifact, rows, base_row), "Send fewer rows.")
    places = rows.numbers.tolist()
    answer = predictor.bulk(loaded, rows)
    predictions, items = answer.predictions, list[dict[str, Any]]()
    try:
        for row, reason in enumerate(reasoner.reasons(rows.X, answer.prediction)):
            refuse_overflow(reason.score - reason.base - reason.values.sum(), places[row])
            negative, positive = sides(artifact, reason.boundary)
            columns, rest = _columns(artifact, reason, rows, row, top)
            items.append(
                {
                    "row": places[row],
                    "prediction": predictions[row],
                    "boundary": reason.boundary,
                    "cell": cell_of(artifact, reason.boundary),
                    "positive": positive,
                    "negative": negative,
                    "score": reason.score,
                    "method": reason.method,
                    "base": reason.base,
                    "columns": columns,
                    "rest": rest,
                    "base_row": base_row,
                }
            )
    except OverBudget:
        raise too_much_work(len(items)) from None
    return page_of(answer, items)


def _size(artifact: Artifact, rows: Batch, base_row: dict[str, Any]) -> int:
    """About how many of the rows' and the base row's values a reply holds."""
    recipe, count = artifact.recipe, rows.X.shape[0]
    if recipe.sparse or rows.X.shape[1] > recipe.width:
        return int(sparse.csr_array(rows.X).nnz + 2 * count * len(base_row))
    widths = [column.width if column.type == "vector" else 1 for column in recipe.inputs]
    return int(2 * count * sum(widths))


def _columns(
    artifact: Artifact, reason: Reason, rows: Batch, row: int, top: int | None
) -> tuple[list[dict[str, Any]], float]:
    """The largest, and the sum of the others."""
    recipe, values = artifact.recipe, reason.values
    # A LIBSVM file may have features past the columns x1..xN of a table's model.
    is_sparse = recipe.sparse or rows.X.shape[1] > recipe.width
    if not is_sparse:
        values = np.bincount(reason.columns, values, len(recipe.inputs)).astype(float)
    listed = largest(values, len(values) if top is None else top)
    rest = float(np.delete(values, listed).sum())
    if is_sparse:
        position = recipe.sparse.position if recipe.sparse else int
        features, entries = reason.columns[listed].tolist(), sparse.csr_array(rows.X[[row]])
        own = dict(zip(entries.indices.tolist(), entries.data.tolist(), strict=True))
        return [
            {"column": unnamed(position(j)), "value": value, "x": own.get(j, 0.0)}
            for j, value in zip(features, values[listed].tolist(), strict=True)
        ], rest

    sent = {name: column[row] for name, column in rows.kept.items()}
    sent = sent or as_values(recipe, dense(rows.X[[row]])[0])
    found = []
    for k in listed.tolist():
        column = recipe.inputs[k]
        found.append({"column": column.name, "value": float(values[k]), "x": sent[column.name]})
        if isinstance(column, Text) and reason.parts is not None:
            places = reason.features - recipe.starts[k]
            found[-1]["terms"] = words(column, sent[column.name], places, reason.parts)
    return found, rest
