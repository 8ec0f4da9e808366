"""The rows whose labels would teach a model most: near its boundary, and unlike each other."""

from collections.abc import Iterator

import numpy as np

from solver.arrays import Floats, Ints, Rows, dense
from solver.threads import Team
from widemargin.caller import stop_if_gone
from widemargin.errors import Notice
from widemargin.model.loaded import Loaded
from widemargin.prediction.answer import Answer, predict
from widemargin.prediction.reading import encoded
from widemargin.prediction.schemas import RowToLabel, ToLabel
from widemargin.prediction.unseen import TrainingRows
from widemargin.tables import Table
from widemargin.tables.names import counted, match_names
from widemargin.tables.writing import csv_text

_MOST_SCORED, _MOST_FIGURES = 50_000, 10_000_000  # rows, and rows × classes
_FAR_ENOUGH = 0.75
_CANDIDATES = 5  # of the least sure rows, for each that is chosen


def choose(team: Team, model: Loaded, table: Table, trained: TrainingRows, n: int) -> ToLabel:
    rows, warnings = _open_rows(model, table, trained)
    items = []
    if len(rows):
        answer = predict(model, encoded(model.artifact.recipe, table, rows), team)
        pool = np.argsort(_sureness(answer), kind="stable")[: _CANDIDATES * n]
        chosen = pool[[*_spread(model.artifact.model.scaler.apply(answer.batch.X[pool]), n)]]
        values, scores = answer.prediction.values[chosen], answer.prediction.scores[chosen]
        scores = scores[np.arange(len(chosen)), values] if scores.ndim > 1 else scores
        guesses = (model.labels[values] if len(model.labels) else values).tolist()
        found = zip(rows[chosen], guesses, scores, table.records(rows[chosen]), strict=True)
        items = [RowToLabel(row=row, prediction=g, score=s, x=x) for row, g, s, x in found]
        warnings += answer.batch.warnings + model.warnings
    return ToLabel(
        items=items, total=len(items), model=model.reference, warnings=table.warnings + warnings
    )


def as_csv(found: ToLabel, target: str | None) -> str:
    """With its last column filled in, it is a dataset to train on beside the earlier ones."""
    names = [*dict.fromkeys(name for item in found.items for name in item.x if name != target)]
    columns = {name: [item.x.get(name) for item in found.items] for name in (*names, target or "y")}
    return csv_text(columns, newline="\r\n")


def _open_rows(model: Loaded, table: Table, trained: TrainingRows) -> tuple[Ints, list[Notice]]:
    rows, warnings = np.arange(table.n_rows), []
    for name in match_names([model.artifact.recipe.target or ""], [*table.cells]).values():
        gaps = table.column(name).gaps()
        rows = rows[gaps] if gaps.any() else rows
    if len(rows) > (most := min(_MOST_SCORED, _MOST_FIGURES // (len(model.labels) or 1))):
        detail = f"Chose among a random {most:,} of the {len(rows):,} rows."
        warnings.append(Notice(code="sampled", detail=detail))
        rows = np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
    seen = trained.among(table, rows)[0]
    if count := int(seen.sum()):
        detail = f"Passed over {counted(count, 'row')} that the model was trained on."
        warnings.append(Notice(code="training-rows", detail=detail))
    return rows[~seen], warnings


def _sureness(answer: Answer) -> Floats:
    model, scores = answer.model.artifact.model, answer.prediction.scores
    if model.task == "regression":
        return -answer.model.remoteness.of(answer.batch.X)
    if scores.ndim > 1:
        return np.asarray(np.ptp(np.partition(scores, -2)[:, -2:], axis=1))
    lean = answer.probabilities() @ [-1, 1] if model.by_probabilities else scores - model.cut
    return np.asarray(np.abs(lean))


def _spread(Z: Rows, n: int) -> Iterator[int]:
    """Places among rows that come least sure first. Each is early, and far from those before it."""
    count, lengths = Z.shape[0], np.ravel((Z * Z).sum(axis=1))
    worth, apart, at = 1 - np.arange(count) / count, np.full(count, np.inf), 0
    for _ in range(min(n, count)):
        stop_if_gone()
        yield at
        squares = lengths + lengths[at] - 2 * (Z @ dense(Z[[at]])[0])
        apart, worth[at] = np.minimum(apart, squares.clip(0)), 0
        # An outlier is no better for being farther than most rows are.
        merit = worth * np.minimum(apart, np.quantile(apart, _FAR_ENOUGH))
        at = int((merit if merit.any() else worth).argmax())
