"""How sure a classifier must be to answer, so that its answers have a chosen accuracy."""

import math

import numpy as np

from solver.arrays import Flags, Floats, Ints
from widemargin.errors import InvalidInput, Notice
from widemargin.quality.outcomes import Outcomes
from widemargin.quality.schemas import AbstainRequest, Abstention

_NEVER = -1.0  # the confidence of an unfamiliar row


def chances(probabilities: Floats | None, predicted: Ints) -> Floats:
    assert probabilities is not None
    return probabilities[np.arange(len(predicted)), predicted]


def confidence_in(outcomes: Outcomes) -> Floats:
    assert outcomes.doubts is not None
    return np.where(outcomes.doubts, _NEVER, chances(outcomes.probabilities, outcomes.predicted))


def least_confidence(request: AbstainRequest, held_out: Outcomes | None) -> float:
    """The lowest at which the answered rows are accurate enough, with one more mistake."""
    if held_out is None:
        raise _unreachable("the time ran out before any rows were held out. Raise `time_limit`.")
    levels, places = np.unique(-confidence_in(held_out), return_inverse=True)
    weights, is_right = held_out.weights, held_out.predicted == held_out.truth
    right, answered = (np.bincount(places, each).cumsum() for each in (weights * is_right, weights))
    accuracy = right / (answered + weights.mean()) * (-levels > _NEVER)
    if not len(met := np.flatnonzero(accuracy >= request.accuracy - 1e-12)):
        raise _unreachable(
            f"even the surest held-out rows do not show an accuracy of {request.accuracy:g}. The "
            f"most is {math.floor(1000 * accuracy.max()) / 1000:g}. Ask for less, or add rows."
        )
    edges = np.append(-levels[-levels > _NEVER], 0)[met[-1] :]
    return float(edges[:2].mean()) if len(edges) > 2 else 0.0


def cross_answered(request: AbstainRequest, folds: Outcomes, in_time: bool) -> Flags:
    """Each fold by the rule from the others. Where those allow no rule, it has no answers."""
    sureness, answered = confidence_in(folds), np.zeros(len(folds.rows), bool)
    for own, others in folds.crossed(in_time):
        try:
            rule = least_confidence(request, others)
        except InvalidInput:
            continue
        answered[own] = sureness[own] >= rule
    return answered


def shortfall(found: Abstention) -> list[Notice]:
    wanted, interval = found.request.accuracy, found.accuracy_interval
    if interval is None or interval[1] >= wanted:
        return []
    detail = (
        f"`abstain` asked for an accuracy of {wanted:g}, but rows that had no part in the choice "
        f"give {found.accuracy:.3g}. Expect that."
    )
    return [Notice(code="abstain-missed", detail=detail)]


def _unreachable(reason: str) -> InvalidInput:
    return InvalidInput("abstain-unreachable", f"abstain: {reason}")
