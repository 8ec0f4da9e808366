"""The squared hinge, against a general optimiser on its primal."""

import numpy as np
import pytest
from scipy import optimize
from sklearn.metrics.pairwise import pairwise_kernels

from solver import Data, InvalidProblem, Kernel, Resources, Settings
from solver.smo import tuning
from solver.train import train

KERNELS = [
    Kernel("linear"),
    Kernel("rbf", 0.5),
    Kernel("laplacian", 0.3),
    Kernel("poly", 0.3, 2, 1),
]


def rows(count, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(count, 4))
    return (
        X,
        np.sin(2 * X[:, 0]) + X[:, 1] + random.normal(0, 0.4, count),
        random.uniform(0.5, 2, count),
    )


def squared(**settings):
    return Settings(loss="squared_hinge", scaling="none", target_scaling="none", **settings)


def least_primal(X, low, high, costs, kernel):
    own = {"gamma": kernel.gamma, "degree": kernel.degree, "coef0": kernel.coef0}
    values, vectors = np.linalg.eigh(
        pairwise_kernels(X, metric=kernel.name, filter_params=True, **own)
    )
    features = np.column_stack([vectors * np.sqrt(np.maximum(values, 0)), np.ones(len(X))])

    def primal(w):
        ways, penalised = np.clip(scores := features @ w, low, high) - scores, np.append(w[:-1], 0)
        return penalised @ w / 2 + costs @ ways**2, penalised - 2 * features.T @ (costs * ways)

    options = {"ftol": 1e-15, "gtol": 1e-9, "maxiter": 5000}
    found = optimize.minimize(
        primal, np.zeros(len(X) + 1), jac=True, method="L-BFGS-B", options=options
    )
    return found.fun, features @ found.x


@pytest.mark.parametrize("solver", ["smo", "qp"])
@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.name)
@pytest.mark.parametrize("epsilon", [None, 0, 0.3], ids=["classes", "ridge", "tube"])
def test_both_solvers_reach_and_certify_the_optimum(solver, kernel, epsilon):
    X, y, weights = rows(210)
    task, low, high = "regression", y - (epsilon or 0), y + (epsilon or 0)
    if epsilon is None:
        task, y = "classification", (y > 0.5).astype(int)
        low, high = np.where(y, 1, -np.inf), np.where(y, np.inf, -1)
    settings = squared(task=task, kernel=kernel, C=3, epsilon=epsilon or 0, solver=solver)
    fit = train(Data(X, y, weights), settings)
    best, scores = least_primal(X, low, high, 3 * weights, kernel)

    assert fit.certificate.status == "optimal"
    assert fit.model.predict(X).scores == pytest.approx(scores, abs=5e-3)
    assert [fit.certificate.primal, fit.certificate.dual] == pytest.approx([best, best], rel=1e-4)


@pytest.mark.parametrize("C", [0.01, 1e4])
@pytest.mark.parametrize("multiclass", ["ovo", "ovr"])
def test_any_C_with_many_classes_copies_and_probabilities(C, multiclass):
    X, y, _ = rows(400)
    X, y = np.tile(X, (2, 1))[:500], np.tile(np.digitize(y, [-0.7, 0.7]), 2)[:500]
    settings = squared(kernel=KERNELS[2], C=C, multiclass=multiclass, probability=True)
    fit, (fresh, truth, _) = train(Data(X, y), settings, Resources(threads=2)), rows(500, 1)
    assert fit.certificate.status == "optimal"
    assert np.mean(fit.model.predict(fresh).values == np.digitize(truth, [-0.7, 0.7])) > 0.6


def test_every_copy_of_a_row_has_the_alpha_of_its_slack():
    X, y, weights = rows(300)
    data = Data(np.tile(X[:150], (2, 1)), np.tile(y[:150] > 0, 2).astype(int), weights)
    fit = train(data, squared(kernel=KERNELS[1], C=2, tol=1e-8))
    costs = 2 * weights[fit.rows[fit.support.vector]]
    assert fit.support.alpha == pytest.approx(2 * costs * fit.support.slack, abs=1e-6)


@pytest.mark.parametrize("kernel", KERNELS[:3], ids=lambda kernel: kernel.name)
@pytest.mark.parametrize("count", [4000, tuning.ALL_FREE + 100])
def test_many_free_rows_in_one_working_set_or_in_several(kernel, count):
    X, y, _ = rows(count)
    fit = train(Data(X, y), squared(task="regression", kernel=kernel, C=0.1, epsilon=0))
    errors = y - fit.model.predict(X).scores
    assert fit.certificate.status == "optimal"
    assert fit.model.coefficients.toarray()[0] == pytest.approx(0.2 * errors[fit.rows], abs=1e-3)


def test_a_fit_that_is_stopped_is_feasible_and_says_so():
    X, y, _ = rows(1000)
    settings = squared(kernel=KERNELS[1], C=1000)
    fit = train(Data(X, (y > 0).astype(int)), settings, monitor=lambda now: now.iterations < 10)
    assert fit.certificate.status == "time_limit"
    assert fit.certificate.dual < fit.certificate.primal
    assert fit.model.coefficients.sum() == pytest.approx(0, abs=1e-6)


def test_a_kernel_that_may_be_indefinite_is_refused():
    X, y, _ = rows(300)
    with pytest.raises(InvalidProblem, match="semidefinite"):
        train(Data(X, y), squared(task="regression", kernel=Kernel("sigmoid", 2.0, coef0=-1)))
