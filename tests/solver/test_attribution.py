from dataclasses import replace
from itertools import permutations, product

import numpy as np
import pytest
from scipy import sparse

from solver import Model
from solver.attribution import mixtures, products
from solver.attribution.attributor import Attributor
from solver.attribution.background import Background, Marginal
from solver.attribution.moves import Budget, OverBudget
from solver.scaling import Scaler
from solver.settings import Kernel

STARTS = np.array([0, 1, 4, 5, 7, 8, 9])  # six columns, two of them with several features


def model_of(kernel, width=9, layout=np.array):
    random = np.random.default_rng(0)
    vectors = random.normal(size=(40, width)) * (random.random((40, width)) < 0.7)
    betas = sparse.csr_array(random.normal(size=(1, 40)))
    scaler = Scaler(random.normal(size=width), random.uniform(0.5, 2, width))
    weights = sparse.csr_array(betas @ vectors) if kernel.name == "linear" else None
    return Model("regression", kernel, 0, scaler, layout(vectors), betas, np.ones(1), weights)


def two_rows(width=9):
    return np.random.default_rng(1).normal(size=(2, width))


def shares(model, base, row, starts=None, split=(), steps=np.inf):
    background = base if isinstance(base, Background) else Background(base)
    attributor = Attributor(model, background, starts, split)
    return attributor.shares(np.arange(len(row)), row, 0, Budget(steps))


def mean_gains(model, base, row, orders):
    """Each feature's mean gain, when the row's values replace the base's in these orders."""
    turns = np.argsort(orders, axis=1)
    mixed = np.where(turns[:, None] < np.arange(len(row) + 1)[:, None], row, base)
    scores = model.pair_scores(mixed.reshape(-1, len(row))).reshape(len(turns), -1)
    return np.take_along_axis(np.diff(scores), turns, axis=1).mean(axis=0)


@pytest.mark.parametrize("layout", [np.array, sparse.csr_array])
@pytest.mark.parametrize(
    "kernel", [Kernel("rbf", 0.1), Kernel("rbf", 2), Kernel("laplacian", 0.3), Kernel("linear")]
)
def test_columns_and_their_parts_equal_brute_force_over_all_orders(kernel, layout):
    model, (base, row) = model_of(kernel, layout=layout), two_rows()
    features = np.split(np.arange(9), STARTS[1:-1])
    orders = [
        np.concatenate([inner if k == 1 else features[k] for k in outer])
        for outer in permutations(range(6))
        for inner in permutations(features[1])
    ]
    gains, found = mean_gains(model, base, row, orders), shares(model, base, row, STARTS, [1])

    assert found.method == "shapley"
    assert found.by_column == pytest.approx(np.add.reduceat(gains, STARTS[:-1]), abs=1e-12, rel=0)
    assert found.by_feature[1:4] == pytest.approx(gains[1:4], abs=1e-12, rel=0)


def test_a_column_so_far_off_that_its_factors_underflow_takes_its_share():
    model, (base, row) = model_of(Kernel("rbf", 0.1), 5), two_rows(5)
    row[2] = 1e6
    gains = mean_gains(model, base, row, list(permutations(range(5))))
    assert shares(model, base, row).by_column == pytest.approx(gains, abs=1e-12, rel=0)


@pytest.mark.parametrize("kernel", [Kernel("rbf", 0.002), Kernel("laplacian", 0.01)])
def test_wide_rows_lose_nothing_to_their_fewer_nodes(kernel, monkeypatch):
    model, (base, row) = model_of(kernel, 300), two_rows(300)
    found = shares(model, base, row, steps=2e6).by_column
    monkeypatch.setattr(products, "_LOG_ERROR", -np.inf)
    assert found == pytest.approx(shares(model, base, row).by_column, abs=1e-14, rel=0)
    with pytest.raises(OverBudget):
        shares(model, base, row, steps=2e6)


@pytest.mark.parametrize(
    "kernel", [Kernel("poly", 0.2, 4, 1), Kernel("poly", 0.2, 0), Kernel("sigmoid", 0.3, coef0=-1)]
)
def test_integrated_gradients_equal_a_numerical_integral(kernel):
    model, (base, row) = model_of(kernel), two_rows()
    nodes, weights = np.polynomial.legendre.leggauss(60)
    path = base + (nodes[:, None] + 1) / 2 * (row - base)
    expected = [
        weights @ (model.pair_scores(path + step) - model.pair_scores(path - step))[:, 0] / 4e-5
        for step in 1e-5 * np.diag(row - base)
    ]
    found = shares(model, base, row)
    assert found.method == "integrated_gradients"
    assert found.by_column == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("width", "method", "error"), [(11, "shapley", 1e-12), (20, "sampled_shapley", 0.01)]
)
def test_scores_of_mixed_rows_give_the_formulas_values(width, method, error):
    model, (base, row) = model_of(Kernel("rbf", 0.5 / width), width), two_rows(width)

    def score(count, taken):
        return model.pair_scores(np.where(taken(np.arange(count))[1], row, base))[:, 0]

    (used, values), exact = mixtures.shapley(width, 1, score), shares(model, base, row).by_column
    assert used == method
    assert values == pytest.approx(exact, abs=error, rel=0)
    assert values.sum() == pytest.approx(exact.sum(), abs=1e-12)


def with_a_distribution(kernel, layout=np.array):
    """A model, a background, and every row that this can give, with its probability.

    Its columns are a number, a category, a number, a pair, a number that is fixed, and a number.
    """
    model, random = model_of(kernel), np.random.default_rng(2)
    model.vectors[:, 1:4] = np.eye(4)[random.integers(4, size=40), :3]
    model.scaler.shift[1:4], model.scaler.scale[1:4] = 0, 1
    model = replace(model, vectors=layout(model.vectors))
    marginals = [Marginal(np.arange(1, 4), np.array([0.6, 0.3, 0.1]))] + [
        Marginal(np.array(own), random.dirichlet([3, 3]), random.normal(size=(2, len(own))))
        for own in ([0], [4], [5, 6], [8])
    ]
    row = np.array([0.3, 1, 0, 0, 0, 0.5, 0, -1, 0])
    rows, chances = [], []
    for drawn in product(*(range(len(each.shares)) for each in marginals)):
        rows.append(row.copy())
        chances.append(np.prod([each.shares[k] for each, k in zip(marginals, drawn, strict=True)]))
        for each, k in zip(marginals, drawn, strict=True):
            rows[-1][each.features] = (np.eye(3) if each.points is None else each.points)[k]
    return model, Background(row, marginals), np.array(rows), np.array(chances)


@pytest.mark.parametrize("layout", [np.array, sparse.csr_array])
@pytest.mark.parametrize("kernel", [Kernel("rbf", 0.2), Kernel("laplacian", 0.3), Kernel("linear")])
def test_shares_against_a_distribution_equal_brute_force(kernel, layout):
    model, background, rows, chances = with_a_distribution(kernel, layout)
    row = np.array([0.3, 1, 0, 0, 2, 0.1, 1, 0.5, 0])  # three columns are those of the usual row
    features = np.split(np.arange(9), STARTS[1:-1])
    orders = [np.concatenate([features[k] for k in outer]) for outer in permutations(range(6))]
    gains = chances @ [mean_gains(model, base, row, orders) for base in rows]
    found = shares(model, background, row, STARTS)

    assert found.base == pytest.approx(chances @ model.pair_scores(rows)[:, 0], abs=1e-12)
    assert found.by_column == pytest.approx(np.add.reduceat(gains, STARTS[:-1]), abs=1e-12, rel=0)


def test_gradients_against_a_distribution_are_near_their_mean_over_all_its_rows():
    model, background, rows, chances = with_a_distribution(Kernel("poly", 0.1, 3, 1))
    row = np.array([2, 0, 1, 0, 2, 0.1, 1, 0.5, -2])
    expected = chances @ [shares(model, base, row + 1e-9, STARTS).by_column for base in rows]
    found = shares(model, background, row, STARTS)
    assert found.by_column == pytest.approx(expected, abs=0.05 * np.abs(expected).max())
    assert found.base + found.by_column.sum() == pytest.approx(model.pair_scores(row[None])[0, 0])
