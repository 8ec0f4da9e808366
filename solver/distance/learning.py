"""Learns the distance by Adam, on the leave-one-out error of kernel ridge in small batches.

With K = exp(-distance) and A = (K + ridge)⁻¹, leaving row i out errs by (Ay)ᵢ / Aᵢᵢ. The first
batches are random. Later ones are one row's nearest neighbours, as dense as the whole table is.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from solver.arrays import Floats, Ints, Reals
from solver.distance.columns import LearnedColumns, Mapped
from solver.distance.curves import Curves
from solver.settings import Data, Settings

_BATCH, _BATCHES_A_STEP = 128, 2
_STEPS, _ROWS_FOR_STEPS = 120, 6000  # more rows than that bear more steps
_MOST_ROWS, _MOST_VALUES = 200_000, 4_000_000
_FEWEST_UNITS = 20  # groups or rows, below which the first weights stay
_RATE, _FIRST_RIDGE, _LEAST_RIDGE = 0.15, 0.2, 3e-3
# The penalties pull a column's weight to the columns' mean, and its segments and levels to it.
_COLUMN_PENALTY, _SEGMENT_PENALTY, _LEVEL_PENALTY = 0.5, 4.0, 6.0
# The batches are also what the weights were fitted to, so they favour too close a fit.
_SHORTER, _MORE_RIDGE = 0.8, 1.6


class Distance(NamedTuple):
    """`C` is the squared hinge's that suits it."""

    scale: Floats
    curves: Curves
    C: float


def learn(data: Data, settings: Settings) -> Distance:
    random, count = np.random.default_rng(0), data.X.shape[0]
    categories = np.full(data.X.shape[1], -1) if data.categories is None else data.categories
    width = np.count_nonzero(categories < 0) + categories.max(initial=-1) + 1
    kept = np.sort(random.permutation(count)[: min(_MOST_ROWS, max(20_000, _MOST_VALUES // width))])
    columns = LearnedColumns(data.X[kept], categories)
    mean_weight = float(data.row_weights.mean())
    weights, ridge = columns.first_weights, _FIRST_RIDGE
    spread = columns.mapped(weights, random.permutation(len(kept))[:400]).distances().mean()
    if spread > 0:
        groups = None if data.groups is None else data.groups[kept]
        shares = (data.row_weights[kept] / mean_weight).astype(np.float32)
        batches = _Batches(columns, _targets(data, settings)[kept], shares, groups, random)
        weights, ridge = _descend(batches, weights / spread)
    scale, curves = columns.as_map(_SHORTER * weights)
    return Distance(scale, curves, 1 / (2 * _MORE_RIDGE * ridge * mean_weight))


def _targets(data: Data, settings: Settings) -> Reals:
    """(row, target): an indicator for each class or, of very many, random mixtures of those."""
    if settings.task == "classification":
        count = int(data.labels.max()) + 1
        codes = np.eye(count) if count <= 32 else np.random.default_rng(0).normal(size=(count, 32))
        return codes[:, count == 2 :].astype(np.float32)[data.labels]
    y = np.asarray(data.y, float)
    y = np.log(y) if settings.target_scaling == "log" else y / (np.abs(y).max() or 1)
    return np.asarray((y - y.mean()) / (y.std() or 1), np.float32)[:, None]


class _Batches:
    """A batch has one row of a group at most, or leaving one out would leave its like in."""

    def __init__(
        self,
        columns: LearnedColumns,
        targets: Reals,
        shares: Reals,
        groups: Ints | None,
        random: np.random.Generator,
    ) -> None:
        self.columns, self._targets, self._shares = columns, targets, shares
        self._groups, self._random, self.n_rows = groups, random, len(targets)
        self.n_units = self.n_rows if groups is None else len(np.unique(groups))
        self.size = min(_BATCH, self.n_units)
        self._drawn = min(
            self.n_rows, _BATCH * (1 if groups is None else 2 * self.n_rows // self.n_units)
        )

    def draw(self, everyone: Mapped | None) -> Ints:
        """At random, or around a random row of `everyone`."""
        if everyone is None:
            rows = self._random.choice(self.n_rows, self._drawn, replace=False)
        else:
            apart = everyone.distances(self._random.integers(self.n_rows, size=1))[0]
            rows = np.argpartition(apart, self._drawn - 1)[: self._drawn]
            rows = rows[apart[rows].argsort(kind="stable")]
        if self._groups is not None:
            rows = rows[np.sort(np.unique(self._groups[rows], return_index=True)[1])]
        return np.asarray(rows[: self.size])

    def error(self, rows: Ints, weights: Floats, ridge: float) -> tuple[float, Floats, float]:
        """The mean squared error, and the gradients of its sum by the weights and the ridge."""
        mapped, shares = self.columns.mapped(weights, rows), self._shares[rows]
        K, y = np.exp(-mapped.distances()), self._targets[rows]
        noise = np.maximum(ridge / shares, _LEAST_RIDGE)
        factor = lapack.spotrf(K + np.diag(noise), lower=True)[0]
        inverse = lapack.strtri(factor, lower=True, overwrite_c=True)[0]
        A = inverse.T @ inverse
        alpha, diagonal = A @ (y - shares @ y / shares.sum()), A.diagonal()[:, None]
        errors = alpha / diagonal
        by_alpha = errors * shares[:, None] / diagonal * np.float32(2 / y.shape[1])
        cross, root = (A @ by_alpha) @ alpha.T, A * np.sqrt((by_alpha * errors).sum(axis=1))
        by_K = root @ root.T - (cross + cross.T) / 2
        by_weights = -self.columns.gradient(mapped, by_K * K)
        return (
            float(np.mean(shares @ errors**2)) / len(rows),
            by_weights,
            by_K.diagonal() @ (1 / shares),
        )


def _descend(batches: _Batches, first: Floats) -> tuple[Floats, float]:
    """The variables are logs: of a factor for each column, one for each weight, and the ridge."""
    columns, count = batches.columns, len(batches.columns.places)
    logs = np.append(np.zeros(count + len(first)), np.log(_FIRST_RIDGE))
    rates = _RATE * np.concatenate([np.ones(count), np.full(len(first), 0.6), [1]])
    penalties = np.where(columns.is_segment, _SEGMENT_PENALTY, _LEVEL_PENALTY)
    steps = round(_STEPS * max(1, batches.n_rows / _ROWS_FOR_STEPS) ** 0.4)
    steps *= batches.n_units >= _FEWEST_UNITS
    mean, square, everyone, usual_error = np.zeros_like(logs), np.zeros_like(logs), None, 0.0

    def now() -> tuple[Floats, float]:
        weights = first * np.exp(logs[:count][columns.owners] + logs[count:-1])
        return weights, float(np.exp(logs[-1])) + _LEAST_RIDGE

    for step in range(1, steps + 1):
        weights, ridge = now()
        if step > steps // 4 and batches.n_units > 2 * _BATCH and step % (steps // 12) == 1:
            everyone = columns.mapped(weights, np.arange(batches.n_rows))
        found = [
            batches.error(batches.draw(everyone), weights, ridge) for _ in range(_BATCHES_A_STEP)
        ]
        error, by_weights, by_ridge = (np.mean(each, axis=0) for each in zip(*found, strict=True))
        # Dividing by the usual error makes this the gradient of a log likelihood.
        usual_error = error if step == 1 else 0.9 * usual_error + 0.1 * error
        by_logs = np.append(by_weights * weights, by_ridge * (ridge - _LEAST_RIDGE))
        gradient = np.append(np.bincount(columns.owners, by_logs[:-1]), by_logs) / (
            usual_error + 1e-9
        )
        pulls = [
            _COLUMN_PENALTY * (logs[:count] - logs[:count].mean()),
            penalties * logs[count:-1],
            [0],
        ]
        gradient += batches.size / batches.n_rows * np.concatenate(pulls)
        mean, square = 0.8 * mean + 0.2 * gradient, 0.97 * square + 0.03 * gradient**2
        direction = mean / (1 - 0.8**step) / (np.sqrt(square / (1 - 0.97**step)) + 1e-3)
        logs -= rates * min(1, 2 * (1 - step / (steps + 1))) * direction
    return now()
