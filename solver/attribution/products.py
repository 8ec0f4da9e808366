"""Exact Shapley values for a kernel that is a product over the columns: exp(-gamma Σ |x - z|ᵖ).

With aᵢₖ and bᵢₖ the factors of column k between vector i and the row, and the base row,

    φⱼ = Σᵢ βᵢ (aᵢⱼ - bᵢⱼ) ∫₀¹ Πₖ≠ⱼ (t aᵢₖ + (1 - t) bᵢₖ) dt

Each pair of factors is divided by its larger one, so that none underflows to a divisor of 0.
"""

from collections.abc import Collection
from functools import lru_cache

import numpy as np
from scipy import sparse
from scipy.special import gammaln, roots_legendre

from solver.arrays import Floats, Rows, dense, shifted
from solver.attribution.moves import Budget, Move, Shares

_TILE_VALUES = 1 << 16  # so that the passes over them stay in the cache
_LOG_ERROR = np.log(1e-15)


class Products:
    """One boundary. The features of the columns `split` get shares too: their Owen values, which
    are the Shapley values of the column's own factors, and add up to the column's."""

    def __init__(
        self,
        vectors: Rows,
        coefficients: Floats,
        gamma: float,
        power: int,
        base: Floats,
        split: Collection[int],
    ) -> None:
        self._vectors, self._coefficients = vectors, coefficients
        self._gamma, self._power, self._split = gamma, power, split
        self._from_base = self._distances(shifted(vectors, base))

    def shares(self, move: Move, budget: Budget) -> Shares:
        (count, width), moved = self._vectors.shape, len(move.features)
        budget.spend(self._from_base.size * (4 if sparse.issparse(self._vectors) else 1) + width)
        known, unmoved = move.features[move.features < width], np.ones(width)
        unmoved[known] = 0
        weights = self._coefficients * np.exp(-self._gamma * (self._from_base @ unmoved))
        block, height = self._vectors[:, known], max(8, _TILE_VALUES // moved)

        by_column, by_feature = np.zeros(len(move.columns)), np.zeros(moved)
        for top in range(0, count, height):
            own = weights[top : top + height]
            budget.spend(25 * moved * len(own))
            z = np.zeros((moved, len(own)))
            z[: len(known)] = dense(block[top : top + height]).T
            # (feature, vector), then (column, vector): the factors are exp(-these).
            a, b = (self._gamma * self._distances(z - x[:, None]) for x in (move.end, move.start))
            A, B = move.by_column(a), move.by_column(b)
            least = np.minimum(A, B)
            gaps, integrals = _integrals(A, B, budget)
            by_column += (gaps * integrals) @ (own * np.exp(-least.sum(axis=0)))
            for j in np.flatnonzero(np.isin(move.columns, list(self._split))):
                inside = move.owners == move.columns[j]
                exponent = least.sum(axis=0) - least[j] + np.minimum(a, b)[inside].sum(axis=0)
                parts = np.multiply(*_integrals(a[inside], b[inside], budget))
                by_feature[inside] += parts @ (own * integrals[j] * np.exp(-exponent))
        return Shares("shapley", by_column, by_feature)

    def _distances(self, differences: Rows) -> Rows:
        """In place."""
        values = differences
        if sparse.issparse(differences):
            differences = differences.copy()  # with a base of zeros, these are the vectors
            values = differences.data
        (np.square if self._power == 2 else np.abs)(values, out=values)
        return differences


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
