"""Exact Shapley values for a kernel that is a product over the columns: exp(-gamma Σ |x - z|ᵖ).

With aᵢₖ the factor of column k between vector i and the row, and bᵢₖ its mean over the background,

    φⱼ = Σᵢ βᵢ (aᵢⱼ - bᵢⱼ) ∫₀¹ Πₖ≠ⱼ (t aᵢₖ + (1 - t) bᵢₖ) dt

Factors are held as minus their logs, less that of the background's `row`, so a column that neither
moves nor varies costs nothing. Each pair is divided by its larger one, so that none underflows to a
divisor of 0.
"""

from collections.abc import Collection
from functools import lru_cache

import numpy as np
from scipy import sparse
from scipy.special import gammaln, roots_legendre

from solver.arrays import Floats, Ints, Rows, dense, shifted
from solver.attribution.background import Background, Marginal
from solver.attribution.moves import Budget, FeatureMove, block_of, summed
from solver.kernels.table import describe
from solver.model import Model

_TILE_VALUES = 1 << 16  # so that the passes over them stay in the cache
_LOG_ERROR = np.log(1e-15)


class Products:
    def __init__(self, model: Model, background: Background, places: Ints) -> None:
        """`places` has each marginal's place among the columns that vary."""
        self._model, self._gamma = model, model.kernel.gamma or 0.0
        self._size = np.square if describe(model.kernel).distance == 2 else np.abs
        vectors, row = model.vectors, model.scaler.apply(background.row[None])[0]
        self._from_row = self._distances(shifted(vectors, row))
        self._varying = np.zeros((places.max(initial=-1) + 1, vectors.shape[0]))  # (column, vector)
        vectors = sparse.csc_array(vectors) if sparse.issparse(vectors) else vectors
        for place, marginal in zip(places, background.marginals, strict=True):
            block = vectors[:, marginal.features]
            at_row = self._distances(shifted(block, row[marginal.features]))
            self._varying[place] += self._mean_factor(marginal, block) - at_row
        self._at_base = np.exp(-self._from_row - self._varying.sum(axis=0))

    def mean_sum(self, own: Ints, betas: Floats) -> float:
        """The background's mean score, without the bias, on the boundary with the vectors `own`."""
        return float(betas @ self._at_base[own])

    def shares(
        self,
        move: FeatureMove,
        varying: Ints,
        split: Collection[int],
        own: Ints,
        betas: Floats,
        budget: Budget,
    ) -> tuple[Floats, Floats]:
        """By column and by feature. `varying` and `split` are places among the move's columns.

        Only the features of the columns `split` get shares: their Owen values, which are the
        Shapley values of the column's own factors, and add up to the column's.
        """
        vectors, moved = self._model.vectors, len(move.features)
        by_column, by_feature = np.zeros(move.count), np.zeros(moved)
        if not move.count:
            return by_column, by_feature
        budget.spend(vectors.size * (4 if sparse.issparse(vectors) else 1) + 2 * self._varying.size)
        known = move.features[move.features < vectors.shape[1]]
        block, height = (
            block_of(vectors, own, known),
            max(8, _TILE_VALUES // max(moved, move.count)),
        )
        for top in range(0, len(own), height):
            tile, weights = own[top : top + height], betas[top : top + height]
            budget.spend((10 * moved + 15 * move.count) * len(tile))
            z = np.zeros((moved, len(tile)))
            z[: len(known)] = dense(block[top : top + height]).T
            # (feature, vector), then (column, vector)
            a = self._gamma * (self._size(z - move.end[:, None]) - self._size(z - move.start.T))
            A, B = move.by_column(a), summed(self._varying.take(tile, 1), varying, move.count)
            least = np.minimum(A, B)
            exponent = self._from_row[tile] + least.sum(axis=0)
            gaps, integrals = _integrals(A, B, budget)
            by_column += (gaps * integrals) @ (weights * np.exp(-exponent))
            for j in split:
                inside = a[move.owners == j]
                factors = np.exp(least[j] - exponent - np.minimum(inside, 0).sum(axis=0))
                parts = np.multiply(*_integrals(inside, np.zeros_like(inside), budget))
                by_feature[move.owners == j] += parts @ (weights * integrals[j] * factors)
        return by_column, by_feature

    def _distances(self, differences: Rows) -> Floats:
        """gamma Σ |difference|ᵖ, for each row."""
        if sparse.issparse(differences):
            differences = differences.copy()  # with a row of zeros, these are the vectors
            differences.data = self._size(differences.data)
            return np.asarray(self._gamma * differences.sum(axis=1))
        return np.asarray(self._gamma * self._size(differences).sum(axis=1))

    def _mean_factor(self, marginal: Marginal, block: Rows) -> Floats:
        """Minus its log, for each vector. `block` has the vectors' values of those features."""
        gamma, size = self._gamma, self._size
        if marginal.points is None:
            # A vector has one indicator or none. Two different ones are both their sizes apart.
            ones = np.ones(len(marginal.shares))
            sizes = gamma * size(self._model.scaler.on(marginal.features, ones))
            own, same, least = (
                gamma * size(block @ ones),
                (block != 0) @ marginal.shares,
                sizes.min(),
            )
            others = marginal.shares @ np.exp(least - sizes) - same * np.exp(
                np.minimum(least - own, 0)
            )
            with np.errstate(divide="ignore"):
                return np.asarray(
                    -np.logaddexp(np.log(same), np.log(np.maximum(others, 0)) - least - own)
                )
        points = self._model.scaler.on(marginal.features, marginal.points)
        z, back = dense(block), np.arange(block.shape[0])
        if z.shape[1] == 1:  # many vectors share a value
            values, back = np.unique(z[:, 0], return_inverse=True)
            z = values[:, None]
        exponents = gamma * sum(size(points[:, [j]] - z[:, j]) for j in range(z.shape[1]))
        least = np.min(exponents, axis=0)
        return np.asarray(least - np.log(marginal.shares @ np.exp(least - exponents)))[back]


def _integrals(A: Floats, B: Floats, budget: Budget) -> tuple[Floats, Floats]:
    """a - b and the integral, each (column, vector), where the larger of a and b is 1."""
    gaps = np.copysign(np.expm1(-np.abs(A - B)), B - A)
    b = 1 - np.maximum(gaps, 0)
    count = _nodes_needed(len(gaps), float(np.abs(gaps).sum(axis=0).max()))
    budget.spend(4 * count * (gaps.size + 2000))
    integrals, factors = np.zeros_like(gaps), np.empty_like(gaps)
    for t, weight in zip(*_gauss_legendre(count), strict=True):
        np.multiply(gaps, t, out=factors)
        factors += b
        integrals += np.divide(weight * factors.prod(axis=0), factors, out=factors)
    return gaps, integrals


def _nodes_needed(columns: int, total_gap: float) -> int:
    """⌈columns / 2⌉ nodes are exact, and fewer often reach the rounding error.

    n nodes miss by at most n!⁴ / ((2n + 1) (2n)!³) times the integrand's 2n-th derivative, and
    that is at most (Σ |a - b|)²ⁿ, since no factor exceeds 1.
    """
    n = np.arange(1, (columns + 1) // 2)
    errors = 4 * gammaln(n + 1) - 3 * gammaln(2 * n + 1) + 2 * n * np.log(total_gap + 1e-300)
    return int(n[errors < _LOG_ERROR].min(initial=len(n) + 1))


@lru_cache(maxsize=256)
def _gauss_legendre(count: int) -> tuple[Floats, Floats]:
    """Nodes and weights on [0, 1]."""
    nodes, weights = roots_legendre(count)
    return (nodes + 1) / 2, weights / 2
