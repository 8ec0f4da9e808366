"""A score taken apart by column, for any kernel."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from solver import Prediction
from solver.arrays import Rows, dense
from solver.attribution.attributor import ABSENT, Attributor
from solver.attribution.background import Background
from solver.attribution.moves import Budget, OverBudget, Shares
from solver.cells.model import CellModel
from solver.threads import Team
from widemargin.errors import InvalidInput
from widemargin.features.encoders.text import Text
from widemargin.insight.background import background_of
from widemargin.insight.base_row import BaseRow, as_values, typical_row
from widemargin.insight.explanation import contested, page_of, refuse_overflow, refuse_values, words
from widemargin.insight.own_values import refuse_too_many
from widemargin.insight.scores import tiles
from widemargin.model.artifact import Artifact
from widemargin.model.inspection import cell_of, largest, sides
from widemargin.model.loaded import Loaded
from widemargin.prediction.answer import Answer, predict
from widemargin.prediction.reading import Encoded
from widemargin.tables.names import counted, unnamed

MOST_STEPS = 6e9  # of a request: about ten seconds
ABSENT_FEATURES = "(absent features)"
_MOST_LISTED = 64  # of LIBSVM's features that vary; with more, those that a row lacks count as one
_MOST_KEPT = 1 << 23  # mean kernel factors, one for each vector and LIBSVM feature that varies

# Kept while the model is, since it costs more than many explanations.
_PREPARED = WeakKeyDictionary[Artifact, Attributor]()
_PREPARING = threading.Lock()


@dataclass(frozen=True)
class Reason:
    """One row's, with `shares` in the user's units: their base + their columns' values = score."""

    boundary: int
    score: float
    shares: Shares


class Reasoner:
    """Explains rows until its budget is spent: against a base row, or the training distribution.

    A model with no profile knows no distribution, and takes its typical row.
    """

    def __init__(self, artifact: Artifact, base_row: BaseRow | None = None) -> None:
        refuse_precomputed(artifact)
        self._model, self.budget = artifact.model, Budget(MOST_STEPS)
        self.base_row = base_row or (None if artifact.profile else typical_row(artifact))
        if base_row:
            self._attributor = _attributor(artifact, Background(base_row.features))
            return
        with _PREPARING:
            if artifact not in _PREPARED:
                _PREPARED[artifact] = _attributor(artifact, training_background(artifact))
            self._attributor = _PREPARED[artifact]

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
                shares = self._attributor.shares(
                    entries.indices[own], entries.data[own], boundary, self.budget
                )
                yield Reason(
                    int(firsts[row] + boundary),
                    float(scores[boundary] * unit + shift),
                    shares._replace(
                        base=float(shares.base * unit + shift),
                        by_column=shares.by_column * unit,
                        by_feature=None if shares.by_feature is None else shares.by_feature * unit,
                    ),
                )


def training_background(artifact: Artifact) -> Background:
    if not artifact.profile:
        return Background(typical_row(artifact).features)
    model = artifact.model
    vectors = 1 if model.kernel.name == "linear" else max(1, model.vectors.shape[0])
    return background_of(
        artifact.recipe, artifact.profile, max(_MOST_LISTED, _MOST_KEPT // vectors)
    )


def _attributor(artifact: Artifact, background: Background) -> Attributor:
    recipe = artifact.recipe
    texts = [k for k, column in enumerate(recipe.inputs) if column.type == "text"]
    is_flat = recipe.sparse or all(column.width == 1 for column in recipe.inputs)
    pool = bool(recipe.sparse) and len(background.marginals) > _MOST_LISTED
    starts = None if is_flat else np.array(recipe.starts)
    return Attributor(artifact.model, background, starts, texts, pool)


def refuse_precomputed(artifact: Artifact) -> None:
    if artifact.model.kernel.name == "precomputed":
        raise InvalidInput(
            "no-columns",
            "A precomputed kernel's inputs are similarities to training rows, so it has no columns "
            "to tell apart. The service's /explain, without `by`, splits a score among those rows.",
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
def explain(
    team: Team, loaded: Loaded, rows: Encoded, top: int | None, base: BaseRow | None = None
) -> dict[str, Any]:
    """The fields of `ColumnExplanations`, as plain values."""
    artifact, count = loaded.artifact, rows.X.shape[0]
    refuse_too_many(count)
    reasoner = Reasoner(artifact, base)
    base_row = reasoner.base_row.values if reasoner.base_row else None
    refuse_values(_size(artifact, rows, base_row or {}), "Send fewer rows.")
    places = rows.numbers.tolist()
    answer = predict(loaded, rows, team)
    predictions, items = answer.predictions, list[dict[str, Any]]()
    try:
        for row, reason in enumerate(reasoner.reasons(rows.X, answer.prediction)):
            shares = reason.shares
            refuse_overflow(reason.score - shares.base - shares.by_column.sum(), places[row])
            negative, positive = sides(artifact, reason.boundary)
            sent = {name: column[row] for name, column in rows.kept.items()} or None
            columns, rest = _columns(artifact, shares, rows.X[[row]], sent, top, base_row or {})
            items.append(
                {
                    "row": places[row],
                    "prediction": predictions[row],
                    "boundary": reason.boundary,
                    "cell": cell_of(artifact, reason.boundary),
                    "positive": positive,
                    "negative": negative,
                    "score": reason.score,
                    "method": shares.method,
                    "base": shares.base,
                    "columns": columns,
                    "rest": rest,
                    "base_row": base_row,
                }
            )
    except OverBudget:
        raise too_much_work(len(items)) from None
    return page_of(answer, items)


@np.errstate(all="ignore")
def main_reasons(
    answer: Answer, texts: Mapping[str, list[Any]], count: int
) -> Iterator[list[tuple[str, float]]]:
    """For each row, its largest columns with their values, and a text's name with its main words.

    Among more than two classes, a value above 0 speaks for the predicted one.
    """
    artifact, X = answer.model.artifact, answer.batch.X
    reasoner, model = Reasoner(artifact), artifact.model
    try:
        for row, reason in enumerate(reasoner.reasons(X, answer.prediction)):
            reasoner.budget = Budget(MOST_STEPS)
            sent = defaultdict[str, Any](str, {name: own[row] for name, own in texts.items()})
            columns = _columns(artifact, reason.shares, X[[row]], sent, count, {})[0]
            against = model.classes > 2 and (
                model.sides[0][reason.boundary] == answer.prediction.values[row]
            )
            yield [(_title(each), -each["value"] if against else each["value"]) for each in columns]
    except OverBudget:
        raise too_much_work(0) from None


def _title(reason: dict[str, Any]) -> str:
    terms = [
        each["term"] for each in reason.get("terms", ()) if each["value"] * reason["value"] > 0
    ]
    return f"{reason['column']}: {', '.join(terms[:3])}" if terms else reason["column"]


def _size(artifact: Artifact, rows: Encoded, base_row: dict[str, Any]) -> int:
    """About how many of the rows' and the base row's values a reply holds."""
    recipe, count = artifact.recipe, rows.X.shape[0]
    if recipe.sparse or rows.X.shape[1] > recipe.width:
        return int(sparse.csr_array(rows.X).nnz + count * (2 * len(base_row) or _MOST_LISTED))
    widths = [column.width if column.type == "vector" else 1 for column in recipe.inputs]
    return int(2 * count * sum(widths))


def _columns(
    artifact: Artifact,
    shares: Shares,
    x: Rows,
    sent: dict[str, Any] | None,
    top: int | None,
    base_row: dict[str, Any],
) -> tuple[list[dict[str, Any]], float]:
    """The largest, and the sum of the others."""
    recipe, values = artifact.recipe, shares.by_column
    # A LIBSVM file may have features past the columns x1..xN of a table's model.
    is_sparse = recipe.sparse or x.shape[1] > recipe.width
    if not is_sparse:
        values = np.bincount(shares.columns, values, len(recipe.inputs)).astype(float)
    listed = largest(values, len(values) if top is None else top)
    rest = float(np.delete(values, listed).sum())
    if is_sparse:
        position = recipe.sparse.position if recipe.sparse else int
        features, entries = shares.columns[listed].tolist(), sparse.csr_array(x)
        own = dict(zip(entries.indices.tolist(), entries.data.tolist(), strict=True))
        return [
            {
                "column": ABSENT_FEATURES if j == ABSENT else unnamed(position(j)),
                "value": value,
                "x": own.get(j, 0.0),
            }
            for j, value in zip(features, values[listed].tolist(), strict=True)
        ], rest

    sent = as_values(recipe, dense(x)[0]) if sent is None else sent
    found = []
    for k in listed.tolist():
        column = recipe.inputs[k]
        found.append({"column": column.name, "value": float(values[k]), "x": sent[column.name]})
        if isinstance(column, Text) and shares.by_feature is not None:
            places = shares.features - recipe.starts[k]
            texts = (sent[column.name], base_row.get(column.name))
            both = " ".join(str(text) for text in texts if text not in (None, ""))
            if column.has_terms or not texts[1]:  # two texts' scores cannot be told apart by word
                found[-1]["terms"] = words(column, both, places, shares.by_feature)
    return found, rest
