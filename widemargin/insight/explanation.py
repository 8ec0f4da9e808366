"""A score taken apart: by support vector, and for a linear model by column."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from solver import Model, Prediction
from solver.arrays import Floats, Ints, Rows, shifted
from solver.cells.model import CellModel
from solver.multiclass import pair_index
from solver.threads import Team
from widemargin.errors import InvalidInput, Notice
from widemargin.features.encoders.text import Text
from widemargin.insight.base_row import centre
from widemargin.insight.schemas import MOST_CONTRIBUTIONS, MOST_ROWS, MOST_VALUES
from widemargin.insight.scores import tiles
from widemargin.model.artifact import Artifact
from widemargin.model.inspection import cell_of, largest, sides, vector_labels, vector_rows
from widemargin.model.loaded import Loaded
from widemargin.prediction.answer import Answer, predict
from widemargin.prediction.reading import Encoded
from widemargin.tables import Table
from widemargin.tables.names import listing


@dataclass(frozen=True)
class _Terms:
    """A row's score on one boundary, and its largest terms. All are in the user's units."""

    boundary: int
    score: float
    bias: float
    vectors: Ints
    kernel: Floats
    values: Floats


@np.errstate(all="ignore")
def explain(team: Team, loaded: Loaded, rows: Encoded, top: int) -> dict[str, Any]:
    """The fields of `Explanations`, as plain values: there may be a million of them."""
    _refuse_too_many(rows.X.shape[0], top)
    artifact, model = loaded.artifact, loaded.artifact.model
    table = artifact.vectors  # a model that holds no rows refuses here
    X, answer = rows.X, predict(loaded, rows, team)
    places = rows.numbers.tolist()
    boundaries = contested(model, answer.prediction)
    terms = _terms(model, X, boundaries, top)
    listed = np.concatenate([each.vectors for each in terms])
    _refuse_too_wide(artifact, table, listed, X)
    described = _described(loaded, np.unique(listed))
    columns = _Columns(artifact, rows) if model.kernel.name == "linear" else None

    items = []
    for row, (prediction, each) in enumerate(zip(answer.predictions, terms, strict=True)):
        negative, positive = sides(artifact, each.boundary)
        rest = each.score - each.bias - each.values.sum()
        refuse_overflow(rest, places[row])
        shares = zip(each.vectors.tolist(), each.values.tolist(), each.kernel.tolist(), strict=True)
        items.append(
            {
                "row": places[row],
                "prediction": prediction,
                "boundary": each.boundary,
                "cell": cell_of(artifact, each.boundary),
                "positive": positive,
                "negative": negative,
                "score": each.score,
                "bias": each.bias,
                "contributions": [
                    {"value": value, "kernel": kernel, **described[vector]}
                    for vector, value, kernel in shares
                ],
                "rest": rest,
                "base": columns and columns.bases[each.boundary],
                "columns": columns and columns.shares(row, each.boundary),
            }
        )
    return page_of(answer, items)


def page_of(answer: Answer, items: list[dict[str, Any]]) -> dict[str, Any]:
    notices = [notice.model_dump() for notice in answer.warnings + _overruled(items)]
    reference = answer.model.reference
    return {"model": reference, "items": items, "total": len(items), "warnings": notices}


def refuse_overflow(total: float, row: int) -> None:
    if not np.isfinite(total):
        detail = f"Row {row}: its values are so large that a share overflows."
        raise InvalidInput("value-too-large", f"{detail} Check their units.")


def _refuse_too_many(rows: int, top: int) -> None:
    if rows > MOST_ROWS or rows * top > MOST_CONTRIBUTIONS:
        raise InvalidInput(
            "too-many-rows",
            f"There are {rows:,} rows and `top` is {top:,}. The limits are {MOST_ROWS:,} rows, and "
            f"{MOST_CONTRIBUTIONS:,} for rows × top. Send fewer rows, or lower `top`.",
        )


def _refuse_too_wide(artifact: Artifact, table: Table, listed: Ints, X: Rows) -> None:
    count = len(listed) * len(table.cells)
    if table.sparse is not None:
        count += int(np.diff(table.sparse.indptr)[listed].sum())
    if artifact.model.kernel.name == "linear":
        count += X.shape[0] * len(artifact.recipe.inputs) or sparse.csr_array(X).nnz
    refuse_values(count, "Send fewer rows, or lower `top`.")


def refuse_values(count: int, cure: str) -> None:
    if count > MOST_VALUES:
        raise InvalidInput(
            "too-many-values",
            f"The rows are so wide that the reply would hold {count:,} values, and the limit is "
            f"{MOST_VALUES:,}. {cure}",
        )


def contested(model: Model, prediction: Prediction) -> list[int]:
    """For each row, the boundary between the predicted class and the next best, or the rest."""
    winners = prediction.values
    if model.classes <= 2:
        return [0] * len(winners)
    if model.multiclass == "ovr":
        return list(winners.tolist())
    chances = prediction.probabilities if model.by_probabilities else None
    ranks = (prediction.scores if chances is None else chances).copy()
    ranks[np.arange(len(winners)), winners] = -np.inf
    negative, positive = np.sort([winners, ranks.argmax(axis=1)], axis=0)
    return list(pair_index(negative, positive, model.classes).tolist())


def _terms(model: Model, X: Rows, boundaries: list[int], top: int) -> list[_Terms]:
    if not isinstance(model, CellModel):
        return list(_largest_terms(model, X, boundaries, top))
    X, found = model.scaler.apply(X), {}
    for cell, rows in model.partition.homes(X):
        local = _largest_terms(model.local(cell), X[rows], [boundaries[row] for row in rows], top)
        for row, each in zip(rows.tolist(), local, strict=True):
            boundary = cell * model.boundaries_per_cell + each.boundary
            found[row] = replace(each, boundary=boundary, vectors=each.vectors + model.starts[cell])
    return [found[row] for row in range(len(found))]


def _largest_terms(model: Model, X: Rows, boundaries: list[int], top: int) -> Iterator[_Terms]:
    unit, shift, coefficients = model.target_scale, model.target_shift, model.coefficients
    for tile in tiles(model, X.shape[0], model.vectors.shape[0]):
        scores, K = model.pair_scores(X[tile]), model.kernel_values(X[tile])
        for row, boundary in enumerate(boundaries[tile]):
            own = slice(*coefficients.indptr[boundary : boundary + 2])
            vectors = coefficients.indices[own]
            kernel = K[row, vectors]
            values = coefficients.data[own] * kernel * unit
            kept = largest(values, top)
            score, bias = scores[row, boundary], model.biases[boundary]
            yield _Terms(
                boundary,
                score * unit + shift,
                bias * unit + shift,
                vectors[kept],
                kernel[kept],
                values[kept],
            )


def _described(loaded: Loaded, vectors: Ints) -> dict[int, dict[str, Any]]:
    artifact = loaded.artifact
    values = vector_rows(artifact, vectors, loaded.dataset_rows)
    rows = artifact.evidence.rows[vectors].tolist() if artifact.evidence else [None] * len(vectors)
    facts = zip(rows, vector_labels(artifact, vectors), values, strict=True)
    return {
        vector: {"row": row, "label": label, "x": x}
        for vector, (row, label, x) in zip(vectors.tolist(), facts, strict=True)
    }


class _Columns:
    """A linear score as weight × (value - the column's origin).

    A category's weights sum to 0, as the signed alphas do, so "no category" is its neutral origin.
    """

    def __init__(self, artifact: Artifact, rows: Encoded) -> None:
        model, self._recipe, self._texts, X = artifact.model, artifact.recipe, rows.kept, rows.X
        inputs = self._recipe.inputs
        widths = [column.width for column in inputs]
        origin, X = sparse.csr_array((1, model.width)), X[:, : model.width]
        if inputs:
            origin = np.concatenate([centre(column) * column.is_scaled for column in inputs])[None]
            X = shifted(X, origin[0])
        self._column_of = np.repeat(np.arange(len(inputs)), widths)
        self._moves = sparse.csr_array(X)
        self._weights: Rows = model.in_user_units()[0]
        self.bases = model.pair_scores(origin)[0] * model.target_scale + model.target_shift

    def shares(self, row: int, boundary: int) -> list[dict[str, Any]]:
        terms = self._moves[[row]].multiply(self._weights[[boundary]])
        features, values = terms.indices, terms.data
        inputs, starts = self._recipe.inputs, self._recipe.starts
        if not inputs:
            return [
                {"column": self._recipe.feature(features[k])[0], "value": values[k]}
                for k in largest(values, len(values))
            ]
        owners = self._column_of[features]
        totals = np.bincount(owners, values, len(inputs)).astype(float)
        found: list[dict[str, Any]] = [
            {"column": each.name, "value": total}
            for each, total in zip(inputs, totals, strict=True)
        ]
        for k, column in enumerate(inputs):
            if isinstance(column, Text):
                text = self._texts[column.name][row]
                found[k]["terms"] = words(column, text, features - starts[k], values)
        return [found[k] for k in largest(totals, len(totals))]


def words(column: Text, text: object, features: Ints, values: Floats) -> list[dict[str, Any]]:
    """A text's value by word. `features` count from its first, and may lie outside it."""
    own = (features >= 0) & (features < column.width)
    shares = dict(zip(features[own].tolist(), values[own].tolist(), strict=True))
    found = sorted(column.by_word(text, shares).items(), key=lambda each: -abs(each[1]))
    return [{"term": word, "value": value} for word, value in found]


def _overruled(items: list[dict[str, Any]]) -> list[Notice]:
    rows = [
        item["row"]
        for item in items
        if None not in (item["negative"], item["prediction"])
        and item["prediction"] != item["positive" if item["score"] > 0 else "negative"]
    ]
    detail = (
        f"In {'row' if len(rows) == 1 else 'rows'} {listing(rows)} the score favours the "
        "runner-up. The prediction comes from the threshold, the probabilities or the votes."
    )
    return [Notice(code="score-overruled", detail=detail)] if rows else []
