"""The one prediction path, behind every route and method."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from solver import Prediction
from solver.arrays import Flags, Floats
from solver.settings import Task
from solver.threads import Team
from widemargin.errors import InvalidInput, Notice
from widemargin.model.loaded import Loaded
from widemargin.prediction import unfamiliar
from widemargin.prediction.reading import Encoded
from widemargin.prediction.unfamiliar import Unfamiliar
from widemargin.quality.abstention import confidence
from widemargin.quality.conformal import Misses


@dataclass(frozen=True)
class Answer:
    """`declined` has the rows on which a model that abstains does so."""

    model: Loaded
    prediction: Prediction
    batch: Encoded
    unfamiliar: Unfamiliar | None
    declined: Flags | None

    @property
    def warnings(self) -> list[Notice]:
        found = self.batch.warnings + self.model.warnings
        return [*found, self.unfamiliar.notice(self.batch.numbers)] if self.unfamiliar else found

    def warnings_with(self, include: Collection[str]) -> list[Notice]:
        lacks_profile = "unfamiliar" in include and not self.model.ranges
        return [*self.warnings, self.model.no_profile] if lacks_profile else self.warnings

    @property
    def unfamiliar_columns(self) -> list[list[str] | None]:
        """For each row. With no profile, nothing is known."""
        found = self.unfamiliar.by_row() if self.unfamiliar else {}
        usual: list[str] | None = [] if self.model.ranges else None
        return [found.get(row, usual) for row in range(len(self.prediction.values))]

    @property
    def predictions(self) -> list[Any]:
        """Labels as they were sent, or numbers. None where it declines."""
        values, labels = self.prediction.values, self.model.labels
        found = labels[values] if len(labels) else values
        if self.declined is not None:
            found[self.declined] = None
        return list(found.tolist())

    def intervals(self, coverage: float) -> Floats:
        misses, model = self._misses("interval", "regression"), self.model
        remoteness = model.remoteness.of(self.batch.X)
        return misses.intervals(model.artifact.model, self.prediction.values, remoteness, coverage)

    def sets(self, coverage: float) -> list[list[Any]]:
        found = self._misses("set", "classification").sets(self.prediction, coverage)
        return [self.model.labels[each].tolist() for each in found]

    def _misses(self, asked: str, task: Task) -> Misses:
        artifact, name = self.model.artifact, self.model.reference
        if (own := artifact.facts.task) != task:
            cure = {"regression": "interval", "classification": "set"}.get(own, "scores")
            detail = f"`{asked}` is for {task}, and {name} is for {own}. Include `{cure}`."
            raise InvalidInput(f"no-{asked}s", detail)
        if artifact.misses is None:
            detail = f"{name} has no held-out rows to measure its errors on."
            raise InvalidInput("not-validated", f'{detail} Train it with `"validation": {{}}`.')
        return artifact.misses

    def probabilities(self) -> Any:
        if self.prediction.probabilities is None:
            raise InvalidInput(
                "no-probabilities",
                f"{self.model.reference} has no probabilities. Train a classifier with "
                '`"probability": true` in `params`, or ask for scores.',
            )
        return self.prediction.probabilities


@np.errstate(all="ignore")
def predict(model: Loaded, batch: Encoded, team: Team) -> Answer:
    prediction = model.artifact.model.predict(batch.X, team)
    finite = np.isfinite(prediction.scores)
    if np.count_nonzero(finite) < finite.size:  # `all` takes five times as long on one row
        rows = np.unique(np.argwhere(~finite)[:, 0])
        for row in batch.numbers[rows].tolist():
            detail = (
                f"Row {row}: its values are so large that the score overflows. Check their units."
            )
            if batch.faults is None:
                raise InvalidInput("value-too-large", detail)
            batch.faults.setdefault(row, detail)
    artifact, ranges, declined = model.artifact, model.ranges, None
    odd = unfamiliar.find(ranges, artifact.model, batch, prediction.scores) if ranges else None
    if rule := artifact.facts.abstain:
        rows = odd.rows if odd else np.arange(0)
        declined = confidence(prediction.probabilities, prediction.values, rows) < rule.confidence
    return Answer(model, prediction, batch, odd, declined)
