"""Where the decision between two classes is cut."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import logit

from solver import Model
from solver.arrays import Floats, Ints
from widemargin.errors import InvalidInput
from widemargin.quality.metrics import Ranking
from widemargin.quality.outcomes import Outcomes
from widemargin.quality.schemas import ThresholdRequest

_FEWEST_FLAGGED = 10  # the precision of fewer rows is luck


@dataclass(frozen=True)
class Rule:
    """A row is `positive` if its belief is above `level`.

    The belief is the probability of `positive`, or else the score, turned to grow towards it.
    """

    positive: int
    on: Literal["probability", "score"]
    level: float = 0.0

    @property
    def value(self) -> float:
        """As a user sees probabilities and scores."""
        return 0.0 - self.level if self.on == "score" and not self.positive else self.level

    def beliefs(self, outcomes: Outcomes) -> Floats:
        if self.on == "score" or outcomes.probabilities is None:
            return outcomes.ranking(self.positive)
        return outcomes.probabilities[:, self.positive]

    def decide(self, outcomes: Outcomes) -> Ints:
        """As in the model, a row on the threshold belongs to the first class."""
        beliefs = self.beliefs(outcomes)
        return (beliefs > self.level if self.positive else beliefs < self.level).astype(np.int64)

    def built_into(self, model: Model) -> Model:
        if self.on == "score" or model.sigmoids is None:
            return replace(model, threshold=self.value)
        odds = logit(np.clip(self.level, 1e-300, 1 - 1e-16)) * (1 if self.positive else -1)
        slope, intercept = model.sigmoids[0]
        return replace(model, threshold=float((odds - intercept) / slope))


def settle(request: ThresholdRequest, positive: int, held_out: Outcomes | None) -> Rule:
    """The rule that was given, or the one that does what was asked on the held-out rows."""
    if request.probability is not None:
        return Rule(positive, "probability", request.probability)
    if request.score is not None:
        return Rule(positive, "score", request.score if positive else -request.score)
    if held_out is None:
        raise InvalidInput(
            "no-threshold",
            "threshold: the time ran out before there were held-out scores to choose it on. "
            "Raise `time_limit`, or ask for fewer folds.",
        )
    rule, is_positive = _unsettled(held_out, positive), held_out.truth == positive
    ranking = Ranking(rule.beliefs(held_out), is_positive)
    counts = sum(ranking.flagged(np.ones(len(is_positive))))
    trusted = np.asarray(counts >= min(_FEWEST_FLAGGED, is_positive.sum()))
    count = _levels_to_flag(request, *ranking.flagged(held_out.weights), trusted)
    top, bottom = ranking.levels[[0, -1]] + [2, -2] if rule.on == "score" else (1.0, 0.0)
    edges = np.concatenate([[top], ranking.levels, [bottom]])
    return replace(rule, level=float(edges[count : count + 2].mean()))


def _unsettled(held_out: Outcomes, positive: int) -> Rule:
    """Each fold has its own model, and their probabilities are more alike than their scores."""
    return Rule(positive, "score" if held_out.probabilities is None else "probability")


def precision_by_recall(held_out: Outcomes, positive: int) -> list[tuple[float, float]]:
    """Each hundredth of recall that `settle` can reach on these rows, with its precision."""
    ranking = Ranking(_unsettled(held_out, positive).beliefs(held_out), held_out.truth == positive)
    hits, alarms = ranking.flagged(held_out.weights)
    if not (hits[-1] and alarms[-1]):
        return []
    recalls = np.arange(1, 101) / 100
    places = np.searchsorted(hits / hits[-1], recalls - 1e-12)
    return [
        (float(recall), float(hits[at] / (hits[at] + alarms[at])))
        for recall, at in zip(recalls, places, strict=True)
        if at < len(hits) - 1
    ]


def _levels_to_flag(
    request: ThresholdRequest, hits: Floats, alarms: Floats, trusted: np.ndarray
) -> int:
    if not (hits[-1] and alarms[-1]):
        raise _unreachable("the held-out rows have only one class. Add rows of the other.")
    recall, precision = hits / hits[-1], hits / (hits + alarms)
    if request.cost:
        costs = request.cost.false_positive * alarms - request.cost.false_negative * hits
        return int(np.append(0, costs).argmin())
    if request.recall:
        last = int((recall >= request.recall - 1e-12).argmax())
        if last == len(hits) - 1:
            most = np.floor(1000 * recall[:-1].max(initial=0)) / 1000
            raise _unreachable(
                f"on the held-out rows, a recall of {request.recall:g} takes flagging every one of "
                f"them. The most short of that is {most:g}. Ask for less, or improve the model."
            )
        return last + 1
    if request.precision:
        met = trusted & (precision >= request.precision - 1e-12)
        if not met.any():
            most = np.floor(1000 * precision[trusted].max()) / 1000
            raise _unreachable(
                f"no threshold gives a precision of {request.precision:g} on the held-out rows. "
                f"The most is {most:g}. Ask for less, or improve the model."
            )
        return int((hits * met).argmax()) + 1
    return int((hits / (hits + alarms + hits[-1])).argmax()) + 1


def _unreachable(reason: str) -> InvalidInput:
    return InvalidInput("threshold-unreachable", f"threshold: {reason}")


def cross_decided(
    request: ThresholdRequest, positive: int, outcomes: Outcomes, in_time: bool
) -> Outcomes:
    """The folds' rows, each decided by a threshold that it had no part in choosing."""
    overall, predicted = settle(request, positive, outcomes), outcomes.predicted.copy()
    for own, others in outcomes.crossed(in_time):
        try:
            rule = overall if others is None else settle(request, positive, others)
        except InvalidInput:
            rule = overall
        predicted[own] = rule.decide(outcomes.take(own))
    return replace(outcomes, predicted=predicted)
