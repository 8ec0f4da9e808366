"""Ranges and sets that hold the truth for a chosen share of new rows: conformal prediction.

Each held-out row has a miss: how far its answer would have had to widen to take in its label. A new
row is no likelier than any of those to miss by most, so a quantile of the misses bounds it.
"""

import math
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from scipy import optimize

from solver import Model, Prediction
from solver.arrays import Flags, Floats, Ints
from solver.storage import Arrays, require
from widemargin.errors import InvalidInput
from widemargin.quality.outcomes import Outcomes

_MOST_KEPT = 2000  # misses
_ROWS_A_KNOT, _MOST_KNOTS = 150, 5
_GROWTHS = (0.1, 1.5)  # the power of the distance by which errors may be found to grow
_GROWTH_BEYOND = 0.5  # added to it, past nearly all of the held-out rows
_NO_MISS = -1e300
_TINY = 1e-300


@dataclass(frozen=True, eq=False)
class Misses:
    """In rising order, each with the share of new rows that it covers.

    A regression's are in units of its usual error there. The log of that unit is a line through
    `heights` at predictions of `knots`, plus `growth[0]` times the row's remoteness, and it rises
    faster past a remoteness of `growth[1]`.
    """

    sizes: Floats
    covered: Floats
    knots: Floats
    heights: Floats
    growth: Floats

    @classmethod
    def of(cls, held_out: Outcomes, model: Model, units: Ints | None = None) -> Self:
        """Rows of one of the `units` err together, and so count as one in the margin of safety."""
        knots = heights = growth = np.empty(0)
        if held_out.classes:
            beliefs, truth = _beliefs(held_out.scores, held_out.probabilities), held_out.truth
            own = beliefs[np.arange(len(truth)), np.minimum(truth, held_out.classes - 1)]
            sizes = np.where(truth < held_out.classes, -own.astype(float), -_NO_MISS)
            sizes[truth == held_out.predicted] = _NO_MISS
        else:
            at, truth = (_on_scale(each, model) for each in (held_out.predicted, held_out.truth))
            errors = np.abs(truth - at)
            knots, heights, growth = _fit_unit(at, errors, held_out)
            sizes = errors / _unit(knots, heights, growth, at, held_out.doubts)
        order, count = sizes.argsort(), len(sizes if units is None else np.unique(units))
        covered = held_out.weights[order].cumsum() / held_out.weights.sum() * count / (count + 1)
        kept = np.linspace(0, len(sizes) - 1, min(len(sizes), _MOST_KEPT)).round().astype(int)
        return cls(sizes[order][kept], covered[kept], knots, heights, growth)

    @classmethod
    def from_arrays(cls, arrays: Arrays, model: Model) -> Self:
        found = cls(*(arrays[each.name] for each in fields(cls)))
        lines = all(
            a.ndim == 1 and a.dtype == float and np.isfinite(a).all() for a in arrays.values()
        )
        require(lines and 0 < len(found.sizes) == len(found.covered), "the held-out misses")
        has_unit = 0 < len(found.knots) == len(found.heights) and len(found.growth) == 2
        require(has_unit == (model.task == "regression"), "the size of the errors")
        return found

    @np.errstate(all="ignore")
    def intervals(self, model: Model, values: Floats, remoteness: Floats, share: float) -> Floats:
        """(row, 2)"""
        at = _on_scale(values, model)
        half = self._size(share) * _unit(self.knots, self.heights, self.growth, at, remoteness)
        ends = np.column_stack([at - half, at + half])
        ends = np.nan_to_num(np.exp(ends) if model.target_log else ends)
        return ends if model.floor is None else np.maximum(ends, model.floor)

    def sets(self, prediction: Prediction, share: float) -> list[Ints]:
        """Class numbers: the predicted one, and then the others that remain, likeliest first."""
        beliefs = _beliefs(prediction.scores, prediction.probabilities).copy()
        beliefs[np.arange(len(beliefs)), prediction.values] = np.inf
        inside: Flags = -beliefs <= self._size(share)
        order = np.argsort(-beliefs, axis=1, kind="stable")
        return [row[:count] for row, count in zip(order, inside.sum(axis=1), strict=True)]

    def _size(self, share: float) -> float:
        if (at := self.covered.searchsorted(share - 1e-12)) < len(self.sizes):
            return float(self.sizes[at])
        most = self.covered[-1]
        raise InvalidInput(
            "too-few-held-out",
            f"coverage: {share:g} needs {math.ceil(share / (1 - share) - 1e-6):,} held-out rows or "
            f"groups, and the model has {most / (1 - most):,.0f}. Ask for at most "
            f"{math.floor(1e4 * most + 1e-6) / 1e4:g}, or train on more rows, with "
            '`"validation": {"folds": 5}`.',
        )


def _beliefs(scores: Floats, probabilities: Floats | None) -> Floats:
    if probabilities is not None:
        return probabilities
    return scores if scores.ndim > 1 else np.outer(scores, [-1, 1])


def _on_scale(values: Floats, model: Model) -> Floats:
    return np.log(np.maximum(values, _TINY)) if model.target_log else values


def _unit(
    knots: Floats, heights: Floats, growth: Floats, at: Floats, remoteness: Floats | None
) -> Floats:
    logs = np.interp(at, knots, heights)
    if remoteness is not None:
        logs += growth[0] * remoteness + _GROWTH_BEYOND * np.maximum(0, remoteness - growth[1])
    return np.asarray(np.exp(logs))


def _fit_unit(at: Floats, errors: Floats, held_out: Outcomes) -> tuple[Floats, Floats, Floats]:
    """The likeliest, were the errors Laplace's. It has too few numbers to flatter the misses."""
    count, doubts = min(_MOST_KNOTS, 1 + len(at) // _ROWS_A_KNOT), held_out.doubts
    knots = np.unique(np.quantile(at, np.linspace(0.02, 0.98, count)))
    remoteness = np.zeros(len(at)) if doubts is None else doubts
    terms = np.column_stack(
        [*(np.interp(at, knots, each) for each in np.eye(len(knots))), remoteness]
    )
    shares = held_out.weights / held_out.weights.sum()
    usual = float(shares @ errors) or 1.0

    def loss(values: Floats) -> tuple[float, Floats]:
        logs = terms @ values
        ratios = (errors / usual + 1e-3) * np.exp(-logs.clip(-300))
        return float(shares @ (logs + ratios)), terms.T @ (shares * (1 - ratios))

    # Release 0.2 kept no remoteness, so its models' ranges cannot depend on it.
    bounds = [*[(-20, 20)] * len(knots), (0, 0) if doubts is None else _GROWTHS]
    found = optimize.minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x
    far = -_NO_MISS if doubts is None else np.quantile(doubts, 0.99)
    return knots, found[:-1] + np.log(usual), np.array([found[-1], far])
