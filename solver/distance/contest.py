"""Compares kernels quickly: kernel ridge on a sample of the rows, scored on held-out ones."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import linalg

from solver.arrays import Flags, Reals, Rows, dense
from solver.settings import Data, Settings

_FITTED, _SCORED, _HELD_SHARE = 700, 1000, 0.25
_WIDTHS = (0.1, 0.4, 1.6, 4.0)  # gamma, times the mean squared distance
_RIDGES = (0.1, 0.01, 1.0)


class Radial(NamedTuple):
    """An RBF kernel, with the squared hinge's ridge for a row of the mean weight."""

    error: float
    gamma: float
    ridge: float


class Contest:
    """`held` rows are whole groups. `rows` are some of the others, and then some of those."""

    def __init__(self, data: Data, settings: Settings) -> None:
        random, count = np.random.default_rng(1), data.X.shape[0]
        units = np.arange(count) if data.groups is None else data.groups
        distinct, unit = np.unique(units, return_inverse=True)
        self.held: Flags = (random.permutation(len(distinct)) + 1 <= _HELD_SHARE * len(distinct))[
            unit
        ]
        fitted = random.permutation(np.flatnonzero(~self.held))[:_FITTED]
        self.rows = np.append(fitted, random.permutation(np.flatnonzero(self.held))[:_SCORED])
        self.targets, self.n_fitted = _targets(data, settings), len(fitted)
        self.shares = (data.row_weights / data.row_weights.mean()).astype(np.float32)
        self._X = data.X[self.rows]

    def error(self, K: Reals, ridge: float) -> float:
        """The weighted sum of squares, given the kernel between `rows` and the fitted ones."""
        count, y, shares = self.n_fitted, self.targets[self.rows], self.shares[self.rows]
        noise = np.diag(np.maximum(ridge / shares[:count], 1e-3))
        factor = linalg.cho_factor(K[:count] + noise, overwrite_a=True, check_finite=False)
        pulls = linalg.cho_solve(factor, np.ones(count, np.float32), check_finite=False)
        y = y - pulls @ y[:count] / pulls.sum()
        found = K[count:] @ linalg.cho_solve(factor, y[:count], check_finite=False)
        return float(shares[count:] @ np.square(found - y[count:]).sum(axis=1))

    def best_radial(self, scale: Callable[[Rows], Rows]) -> Radial:
        """On the rows as scaled: first gamma, then the ridge."""
        Z = scale(self._X)
        Z = Z - Z.mean(axis=0) if isinstance(Z, np.ndarray) else Z
        lengths = np.ravel((Z * Z).sum(axis=1))
        squares = lengths[:, None] + lengths[: self.n_fitted] - 2 * dense(Z @ Z[: self.n_fitted].T)
        unit = float(squares.mean()) if squares.mean() > 1e-12 * lengths.mean() else np.inf
        apart = (np.maximum(squares, 0) / unit).astype(np.float32)

        def tried(width: float, ridge: float) -> tuple[float, float, float]:
            return self.error(np.exp(-width * apart), ridge), width, ridge

        best = min(tried(width, _RIDGES[0]) for width in _WIDTHS)
        error, width, ridge = min(best, *(tried(best[1], ridge) for ridge in _RIDGES[1:]))
        return Radial(error, width / unit or 1.0, ridge)


def _targets(data: Data, settings: Settings) -> Reals:
    """(row, target): an indicator for each class or, of very many, random mixtures of those."""
    if settings.task == "classification":
        count = int(data.labels.max()) + 1
        codes = np.eye(count) if count <= 32 else np.random.default_rng(0).normal(size=(count, 32))
        return codes[:, count == 2 :].astype(np.float32)[data.labels]
    y = np.asarray(data.y, float)
    y = np.log(y) if settings.target_scaling == "log" else y / (np.abs(y).max() or 1)
    return np.asarray((y - y.mean()) / (y.std() or 1), np.float32)[:, None]
