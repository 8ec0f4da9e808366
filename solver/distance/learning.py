"""Learns the distance by Adam, on the leave-one-out error of kernel ridge in small batches.

With K = exp(-distance) and A = (K + ridge)⁻¹, leaving row i out errs by (Ay)ᵢ / Aᵢᵢ. The first
batches are random. Later ones are one row's nearest neighbours, as dense as the whole table is.
A batch takes a millisecond, and is slower if a second thread takes the next.
"""

from collections.abc import Callable
from itertools import takewhile
from math import exp, log
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from solver.arrays import Floats, Ints, Reals, Rows
from solver.distance.columns import LearnedColumns, Mapped
from solver.distance.contest import Contest
from solver.kernels.gram import KernelGram
from solver.kernels.rooms import Room
from solver.kernels.space import Space
from solver.scaling import Scaler
from solver.settings import Data, Kernel

MOST_COLUMNS = 250

_BATCH, _BATCHES_A_STEP = 160, 2
_STEPS, _ROWS_FOR_STEPS = 120, 6000  # more rows than that bear more steps
_MOST_ROWS, _MOST_VALUES = 200_000, 4_000_000
_FEWEST_UNITS = 20  # groups or rows, below which the first weights stay
_RATE, _FIRST_RIDGE, _LEAST_RIDGE = 0.12, 0.2, 3e-3
_WEIGHT_RATE = 0.6  # of a segment or level, against a whole column
# The penalties pull a column's weight to the columns' mean, and its segments and levels to it.
_COLUMN_PENALTY, _SEGMENT_PENALTY, _LEVEL_PENALTY = 2.0, 4.0, 8.0
# The batches are also what the weights were fitted to, so they favour too close a fit.
_SHORTER, _MORE_RIDGE = 0.8, 1.6


class Distance(NamedTuple):
    """`ridge` is the squared hinge's that suits it, for a row of the mean weight."""

    scaler: Scaler
    ridge: float

    def kernel(self, X: Rows, count: int) -> Reals:
        """Between these unscaled rows and the first so many of them."""
        Z = self.scaler.apply(X)
        gram = KernelGram(Space(Kernel("laplacian", 1.0), Z), Z)
        K = gram.rectangle(gram.rows, gram.rows[:count], Room())
        return K[:, :count].astype(np.float32)


def column_count(data: Data) -> int:
    """A category counts once."""
    if data.categories is None:
        return int(data.X.shape[1])
    return int(np.sum(data.categories < 0)) + len({*data.categories.tolist()} - {-1})


class Learner:
    """Its first steps leave the contest's held-out rows alone, so that those can judge them.

    The variables are logs: of a factor for each column, one for each weight, and the ridge.
    """

    def __init__(self, data: Data, contest: Contest, going: Callable[[], bool]) -> None:
        random, most = np.random.default_rng(0), max(20_000, _MOST_VALUES // column_count(data))
        kept = np.sort(random.permutation(data.X.shape[0])[: min(_MOST_ROWS, most)])
        categories = np.full(data.X.shape[1], -1) if data.categories is None else data.categories
        self._columns = columns = LearnedColumns(data.X[kept], categories)
        groups, self._held = None if data.groups is None else data.groups[kept], contest.held[kept]
        targets, shares = contest.targets[kept], contest.shares[kept]
        self._batches = _Batches(columns, targets, shares, groups, random)
        some = columns.mapped(columns.first_weights, random.permutation(len(kept))[:400])
        spread = float(some.distances().mean())
        self._first = columns.first_weights / (spread or 1)
        self._steps = round(_STEPS * max(1, len(kept) / _ROWS_FOR_STEPS) ** 0.4)
        self._steps *= spread > 0 and self._batches.n_units >= _FEWEST_UNITS
        self._logs = np.append(np.zeros(len(columns.places) + len(self._first)), log(_FIRST_RIDGE))
        self._mean, self._square = np.zeros((2, len(self._logs)))
        self._usual_error, self._going = 0.0, going

    def without_held(self) -> Distance:
        return self._descend(range(1, 2 * self._steps // 3), np.flatnonzero(~self._held))

    def with_all(self) -> Distance:
        steps = range(max(1, 2 * self._steps // 3), self._steps + 1)
        return self._descend(steps, np.arange(len(self._held)))

    def _now(self) -> tuple[Floats, float]:
        logs, count = self._logs, len(self._columns.places)
        weights = self._first * np.exp(logs[:count][self._columns.owners] + logs[count:-1])
        return weights, exp(logs[-1]) + _LEAST_RIDGE

    def _descend(self, steps: range, pool: Ints) -> Distance:
        batches, columns, mapped = self._batches, self._columns, None
        for step in takewhile(lambda _: self._going(), steps):
            weights, ridge = self._now()
            is_due = mapped is None or step % (self._steps // 12) == 0
            if step > self._steps // 4 and batches.n_units > 2 * _BATCH and is_due:
                mapped = columns.mapped(weights, pool)
            drawn = (batches.draw(pool, mapped) for _ in range(_BATCHES_A_STEP))
            found = zip(*(batches.error(rows, weights, ridge) for rows in drawn), strict=True)
            error, by_weights, by_ridge = (np.mean(each, axis=0) for each in found)
            self._step(step, error, np.append(by_weights * weights, by_ridge * exp(self._logs[-1])))
        weights, ridge = self._now()
        scale, curves = columns.as_map(_SHORTER * weights)
        return Distance(Scaler(np.zeros(len(scale)), scale, curves), _MORE_RIDGE * ridge)

    def _step(self, step: int, error: float, by_logs: Floats) -> None:
        """Dividing by the usual error makes the gradient that of a log likelihood."""
        columns, logs, count = self._columns, self._logs, len(self._columns.places)
        self._usual_error = error if step == 1 else 0.9 * self._usual_error + 0.1 * error
        gradient: Floats = np.append(np.bincount(columns.owners, by_logs[:-1]), by_logs)
        gradient /= self._usual_error + 1e-9
        pulls = [
            _COLUMN_PENALTY * (logs[:count] - logs[:count].mean()),
            np.where(columns.is_segment, _SEGMENT_PENALTY, _LEVEL_PENALTY) * logs[count:-1],
            [0],
        ]
        gradient += self._batches.size / len(self._held) * np.concatenate(pulls)
        self._mean = 0.8 * self._mean + 0.2 * gradient
        self._square = 0.97 * self._square + 0.03 * gradient**2
        move = self._mean / (1 - 0.8**step) / (np.sqrt(self._square / (1 - 0.97**step)) + 1e-3)
        move[count:-1] *= _WEIGHT_RATE
        logs -= _RATE * min(1, 2 * (1 - step / (self._steps + 1))) * move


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
        self._columns, self._targets, self._shares = columns, targets, shares
        self._groups, self._random = groups, random
        self.n_units = len(targets) if groups is None else len(np.unique(groups))
        self.size = min(_BATCH, self.n_units)
        self._drawn = _BATCH * (1 if groups is None else 2 * len(targets) // self.n_units)

    def draw(self, pool: Ints, mapped: Mapped | None) -> Ints:
        """From the pool: at random, or if it is `mapped`, around a random row."""
        count = min(self._drawn, len(pool))
        if mapped is None:
            rows = self._random.choice(pool, count, replace=False)
        else:
            apart = mapped.distances(self._random.integers(len(pool), size=1))[0]
            nearest = np.argpartition(apart, count - 1)[:count]
            rows = pool[nearest[apart[nearest].argsort(kind="stable")]]
        if self._groups is not None:
            rows = rows[np.sort(np.unique(self._groups[rows], return_index=True)[1])]
        return np.asarray(rows[: self.size])

    def error(self, rows: Ints, weights: Floats, ridge: float) -> tuple[float, Floats, float]:
        """The mean squared error, and the gradients of its sum by the weights and the ridge."""
        mapped, shares = self._columns.mapped(weights, rows), self._shares[rows]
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
        by_weights = -self._columns.gradient(mapped, by_K * K)
        return (
            float(np.mean(shares @ errors**2)) / len(rows),
            by_weights,
            by_K.diagonal() @ (1 / shares),
        )
