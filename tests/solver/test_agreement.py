"""The two solvers, scikit-learn and the theory agree."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import load_svmlight_file

from solver import Kernel
from tests.shared import shared
from tests.solver.reference import KERNELS, audit, blobs, fit, peer, peer_scores, seeds

kernels = st.sampled_from(KERNELS)
penalties = st.sampled_from([0.05, 1.0, 30.0])
solvers = st.sampled_from(["qp", "smo"])


@given(seeds, kernels, penalties, st.integers(2, 4))
def test_both_solvers_and_scikit_learn_give_the_same_scores(seed, kernel, C, classes):
    X, y = blobs(seed, classes=classes)
    exact, fast = (fit(X, y, kernel=kernel, C=C, solver=solver) for solver in ("qp", "smo"))
    theirs = peer("classification", kernel, C, decision_function_shape="ovo").fit(X, y)

    assert exact.certificate.status == fast.certificate.status == "optimal"
    expected = theirs.decision_function(X).reshape(len(y), -1) * (1 if classes == 2 else -1)
    np.testing.assert_allclose(exact.model.pair_scores(X), expected, atol=5e-3, rtol=1e-3)
    np.testing.assert_allclose(fast.model.pair_scores(X), exact.model.pair_scores(X), atol=1e-6)
    assert fast.certificate.dual == pytest.approx(exact.certificate.dual, rel=1e-9)


@given(seeds, kernels, penalties, solvers)
def test_primal_and_dual_meet(seed, kernel, C, solver):
    X, y = blobs(seed)
    result = fit(X, y, kernel=kernel, C=C, solver=solver)
    primal, dual, _ = audit(result, X, y)

    assert result.certificate.status == "optimal"
    assert primal == pytest.approx(dual, rel=1e-7)
    assert (result.certificate.primal, result.certificate.dual) == pytest.approx((primal, dual))


@given(seeds, kernels, solvers)
def test_removing_a_row_that_is_no_support_vector_changes_nothing(seed, kernel, solver):
    X, y = blobs(seed, apart=2)
    whole = fit(X, y, kernel=kernel, solver=solver)
    others = np.setdiff1d(np.arange(len(y)), whole.rows)
    assume(len(others) and (whole.support.alpha < 1).any())

    kept = np.arange(len(y)) != others[0]
    without = fit(X[kept], y[kept], kernel=kernel, solver=solver)

    np.testing.assert_allclose(without.model.pair_scores(X), whole.model.pair_scores(X), atol=1e-7)


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.name)
@pytest.mark.parametrize("as_rows", [np.asarray, sparse.csr_array], ids=["dense", "sparse"])
def test_certificate_of_a_large_problem_stands_an_independent_audit(kernel, as_rows):
    X, y = blobs(3, rows=7000, features=5)
    X[np.abs(X) < 0.8] = 0
    result = fit(as_rows(X), y, kernel=kernel, C=0.5)
    primal, dual, worst = audit(result, X, y)

    certificate = result.certificate
    assert (certificate.status, result.settings.solver) == ("optimal", "smo")
    assert worst <= 1e-3
    assert certificate.kkt_violation == pytest.approx(worst, abs=1e-8)
    assert (certificate.primal, certificate.dual) == pytest.approx((primal, dual), rel=1e-9)


@pytest.mark.parametrize("tol", [1e-3, 1e-9])
def test_certificate_of_a_wide_problem_of_mostly_support_vectors_stands_an_audit(tol):
    X, y = blobs(3, rows=3100, features=140, apart=0.05)
    result = fit(X, y, kernel=Kernel("rbf", 0.01), C=2.0, tol=tol)
    primal, dual, worst = audit(result, X, y)

    certificate = result.certificate
    assert certificate.status == "optimal"
    assert 0.8 * len(y) < len(result.rows) < len(y)
    assert worst <= tol
    assert (certificate.primal, certificate.dual) == pytest.approx((primal, dual), rel=1e-9)


def real_data(task):
    name = "abalone.bz2" if task == "regression" else "heart_scale"
    X, y = load_svmlight_file(shared(f"data/libsvm/{name}"))
    return X[:300].toarray(), y[:300] if task == "regression" else (y > 0).astype(int)


@pytest.mark.parametrize("solver", ["qp", "smo"])
@pytest.mark.parametrize(
    "kernel", [Kernel("linear"), Kernel("rbf", 0.1), Kernel("poly", 0.1, 2, 1.0)]
)
@pytest.mark.parametrize(
    ("task", "nu"),
    [
        ("classification", None),
        ("classification", 0.5),
        ("regression", None),
        ("regression", 0.4),
        ("novelty", 0.2),
    ],
)
@pytest.mark.parametrize("weighted", [False, True])
def test_every_formulation_matches_scikit_learn_on_real_data(task, nu, kernel, solver, weighted):
    X, y = real_data(task)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y)) if weighted else None
    result = fit(X, y, weights, task=task, nu=nu, kernel=kernel, solver=solver, tol=1e-6)
    theirs = peer(task, kernel, nu=nu).fit(X, y, sample_weight=weights)

    assert result.certificate.status == "optimal"
    np.testing.assert_allclose(result.model.predict(X).scores, peer_scores(theirs, X), atol=1e-3)
    assert result.certificate.relative_gap < 1e-5


@pytest.mark.parametrize(
    ("task", "nu"),
    [("classification", 0.8), ("regression", 0.3), ("regression", None), ("novelty", 0.1)],
)
def test_formulations_match_scikit_learn_past_one_working_set(task, nu):
    X, y = blobs(5, rows=5000, features=4, apart=0.6)
    if task == "regression":
        X, y = X[:3000], np.sin(X[:3000, 0]) + 0.2 * X[:3000, 3] ** 2
    kernel = Kernel("rbf", 0.3)
    result = fit(X, y, task=task, nu=nu, kernel=kernel, tol=1e-4)
    theirs = peer(task, kernel, nu=nu, tol=1e-4).fit(X, y)

    assert result.certificate.status == "optimal"
    ours = result.model.predict(X[:300]).scores
    np.testing.assert_allclose(ours, peer_scores(theirs, X[:300]), atol=5e-3)


def test_class_scores_are_scikit_learns_votes_with_confidence():
    X, y = blobs(1, rows=120, classes=5)
    kernel = Kernel("rbf", 0.5)
    expected = peer("classification", kernel).fit(X, y).decision_function(X)
    np.testing.assert_allclose(
        fit(X, y, kernel=kernel).model.predict(X).scores, expected, atol=1e-4
    )


def test_automatic_gamma_and_balanced_classes_are_scikit_learns():
    X, y = blobs(2, rows=90, classes=3)
    y[y == 2] = 0
    theirs = peer("classification", Kernel(), class_weight="balanced").set_params(gamma="scale")
    ours = fit(X * 7 + 3, y, class_weights="balanced").model.predict(X).scores
    np.testing.assert_allclose(ours, theirs.fit(X * 7 + 3, y).decision_function(X), atol=1e-4)
