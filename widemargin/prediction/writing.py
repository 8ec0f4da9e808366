"""An answer as JSON or CSV."""

from typing import Any

import numpy as np

from widemargin.prediction.answer import Answer
from widemargin.prediction.columns import NO_DATA, figures, lists, side_by_side
from widemargin.prediction.schemas import Extras
from widemargin.tables.writing import csv_text


class _Lines:
    """A reply's entries: one for each row that was answered or, `in_place`, that was sent."""

    def __init__(self, answer: Answer, in_place: bool) -> None:
        batch, count = answer.batch, len(answer.prediction.values)
        self._places = batch.numbers
        self._faults, self._total = batch.faults or {}, batch.n_sent or count
        self._spread = in_place and (self._total > count or bool(self._faults))

    @property
    def rows(self) -> list[int]:
        return list(range(self._total) if self._spread else self._places.tolist())

    def sent(self, values: Any) -> Any:
        """From a value for each row that reached the model."""
        if not self._spread:
            return values
        spread = [None] * self._total
        listed = values.tolist() if isinstance(values, np.ndarray) else values
        for place, value in zip(self._places.tolist(), listed, strict=True):
            spread[place] = value
        return spread

    def answered(self, values: Any) -> Any:
        spread = self.sent(values)
        for row in self._faults:
            spread[row] = None
        return spread

    @property
    def errors(self) -> dict[int, str]:
        skipped = np.delete(np.arange(self._total), self._places).tolist()
        return dict(sorted((dict.fromkeys(skipped, NO_DATA) | self._faults).items()))


def as_json(answer: Answer, asked: Extras, in_place: bool = False) -> dict[str, Any]:
    batch, include = answer.batch, asked.include
    reply: dict[str, Any] = {
        "model": answer.model.reference,
        "predictions": answer.predictions,
        "warnings": [notice.model_dump() for notice in answer.warnings_with(include)],
    }
    if not (include or batch.kept) and batch.places is None and batch.faults is None:
        return reply
    lines = _Lines(answer, in_place or batch.faults is not None)
    reply["predictions"] = lines.answered(reply["predictions"])
    if "scores" in include or "probabilities" in include:
        reply["classes"] = answer.model.artifact.facts.classes
    if "scores" in include:
        reply["scores"] = lines.answered(answer.prediction.scores)
    if "probabilities" in include:
        reply["probabilities"] = lines.answered(answer.probabilities())
    if "interval" in include:
        reply["intervals"] = lines.answered(answer.intervals(asked.coverage))
    if "set" in include:
        reply["sets"] = lines.answered(answer.sets(asked.coverage))
    if "unfamiliar" in include:
        reply["unfamiliar"] = lines.answered(answer.unfamiliar_columns)
    if "row" in include or batch.places is not None:
        reply["rows"] = lines.rows
    if batch.kept:
        reply["kept"] = {name: lines.sent(values) for name, values in batch.kept.items()}
    if batch.faults is not None:
        reply["errors"] = [{"row": row, "detail": detail} for row, detail in lines.errors.items()]
    return reply


def as_csv(answer: Answer, asked: Extras) -> str:
    lines, found = _Lines(answer, in_place=True), {"prediction": answer.predictions}
    found |= {name: values.tolist() for name, values in figures(answer, asked).items()}
    rows = range(answer.batch.X.shape[0])
    found |= {name: [*map(cells.get, rows)] for name, cells in lists(answer, asked).items()}
    own = {name: lines.answered(values) for name, values in found.items()}
    if answer.batch.faults is not None:
        own["error"] = list(map(lines.errors.get, lines.rows))
    kept = {name: lines.sent(values) for name, values in answer.batch.kept.items()}
    columns = side_by_side(lines.rows if "row" in asked.include else None, kept, own)
    return csv_text(columns, newline="\r\n")
