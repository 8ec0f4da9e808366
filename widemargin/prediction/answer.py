"""The one prediction path, behind every route and method."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from solver import Prediction
from solver.arrays import Flags, Floats, Ints, Rows
from solver.settings import Task
from solver.threads import Team
from widemargin.caller import stop_if_gone
from widemargin.errors import InvalidInput, Notice
from widemargin.model.loaded import Loaded
from widemargin.prediction import unfamiliar
from widemargin.prediction.reading import Encoded
from widemargin.prediction.unfamiliar import Unfamiliar
from widemargin.quality.abstention import chances
from widemargin.quality.conformal import Misses

_FIGURES_AT_ONCE = 1_000_000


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


class _Scored(NamedTuple):
    """Beside the prediction: some of its rows, and the probability of each predicted class."""

    prediction: Prediction
    overflowed: Ints
    at_bias: Ints
    chances: Floats | None


def _scored(model: Loaded, X: Rows, team: Team) -> _Scored:
    solved, none = model.artifact.model, np.arange(0)
    found = solved.predict(X, team)
    finite = np.isfinite(found.scores)
    is_sound = np.count_nonzero(finite) == finite.size  # `all` takes five times as long on one row
    return _Scored(
        found,
        none if is_sound else np.unique(np.argwhere(~finite)[:, 0]),
        unfamiliar.at_bias(model.ranges, solved, found.scores),
        chances(found.probabilities, found.values) if model.artifact.facts.abstain else None,
    )


def _labels_alone(model: Loaded, X: Rows, team: Team) -> _Scored:
    """A few rows at a time, keeping no figure for each class."""
    parts: list[tuple[Any, ...]] = []
    for top in range(0, X.shape[0], height := _FIGURES_AT_ONCE // len(model.labels)):
        stop_if_gone()
        found, overflowed, at_bias, own = _scored(model, X[top : top + height], team)
        parts.append((found.values, top + overflowed, top + at_bias, [] if own is None else own))
    values, overflowed, at_bias, own = map(np.concatenate, zip(*parts, strict=True))
    return _Scored(Prediction(values, np.empty((len(values), 0))), overflowed, at_bias, own)


@np.errstate(all="ignore")
def predict(model: Loaded, batch: Encoded, team: Team, *, by_class: bool = True) -> Answer:
    """Without `by_class`, the answer may lack scores, probabilities and sets."""
    is_large = not by_class and batch.X.shape[0] * len(model.labels) > _FIGURES_AT_ONCE
    found = (_labels_alone if is_large else _scored)(model, batch.X, team)
    for row in batch.numbers[found.overflowed].tolist() if len(found.overflowed) else ():
        detail = f"Row {row}: its values are so large that the score overflows. Check their units."
        if batch.faults is None:
            raise InvalidInput("value-too-large", detail)
        batch.faults.setdefault(row, detail)
    artifact, ranges, declined = model.artifact, model.ranges, None
    odd = unfamiliar.find(ranges, artifact.model, batch, found.at_bias) if ranges else None
    if (rule := artifact.facts.abstain) and found.chances is not None:
        declined = found.chances < rule.confidence
        declined[odd.rows if odd else []] = True
    return Answer(model, found.prediction, batch, odd, declined)
