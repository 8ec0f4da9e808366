"""Every solve ends, and says how."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog
from sklearn.datasets import load_breast_cancer, load_svmlight_file

from solver import Data, InvalidProblem, Kernel, NotSeparable, Resources, Settings, check
from solver.train import train
from tests.shared import shared
from tests.solver.reference import KERNELS, audit, blobs, fit, seeds

LINEAR = Kernel("linear")


def separable(X, y):
    signed = (2 * y - 1)[:, None] * np.column_stack([X, np.ones(len(y))])
    return linprog(np.zeros(X.shape[1] + 1), -signed, -np.ones(len(y)), bounds=(None, None)).success


@given(
    seeds, st.sampled_from([0.5, 2, 5]), st.sampled_from(["qp", "smo"]), st.sampled_from([30, 400])
)
def test_hard_margin_is_met_or_names_rows_that_a_linear_program_cannot_separate(
    seed, apart, solver, count
):
    X, y = blobs(seed, count, apart=apart)
    if separable(X, y):
        result = fit(X, y, kernel=LINEAR, C=math.inf, solver=solver)
        assert result.certificate.status == "optimal"
        assert ((2 * y - 1) * result.model.predict(X).scores).min() == pytest.approx(1, abs=1e-3)
        assert result.certificate.relative_gap < 5e-3
        return
    with pytest.raises(NotSeparable) as refusal:
        fit(X, y, kernel=LINEAR, C=math.inf, solver=solver)
    rows = refusal.value.rows
    assert len(rows) <= X.shape[1] + 2
    assert not separable(X[rows], y[rows])


@pytest.mark.parametrize("name", ["svmguide1", "heart_scale", "cod-rna.gz"])
def test_hard_margin_on_real_data_names_a_few_rows(name):
    X, y = load_svmlight_file(shared(f"data/libsvm/{name}"))
    y = (y > 0).astype(int)
    with pytest.raises(NotSeparable) as refusal:
        fit(X, y, kernel=LINEAR, C=math.inf)
    rows = refusal.value.rows
    assert len(rows) <= X.shape[1] + 2
    assert not separable(X[rows].toarray(), y[rows])


def test_hard_margin_with_a_polynomial_kernel_fails_within_its_feature_space():
    X, y = blobs(0, 3000, features=2, apart=0.3)
    with pytest.raises(NotSeparable) as refusal:
        fit(X, y, kernel=Kernel("poly", 1.0, 2, 1.0), C=math.inf)
    A, rows = X[refusal.value.rows], refusal.value.rows
    assert not separable(np.column_stack([A, A**2, A[:, 0] * A[:, 1]]), y[rows])


def test_an_outlier_does_not_make_separable_rows_look_inseparable():
    result = fit(np.array([[0.0], [1.0], [1e7]]), np.array([0, 1, 1]), kernel=LINEAR, C=math.inf)
    np.testing.assert_allclose(
        result.model.predict(np.array([[0.0], [1.0]])).scores, [-1, 1], atol=1e-3
    )


@pytest.mark.parametrize("solver", ["qp", "smo"])
def test_hard_margin_with_rbf_separates_overlapping_classes(solver):
    X, y = blobs(1, 300, apart=0.5)
    result = fit(X, y, kernel=Kernel("rbf", 1.0), C=math.inf, solver=solver)
    assert result.certificate.status == "optimal"
    assert (result.model.predict(X).values == y).all()


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.name)
def test_a_huge_C_on_overlapping_classes_is_still_certified(kernel):
    X, y = blobs(2, 500, apart=0.7)
    result = fit(X, y, kernel=kernel, C=1e6)
    assert result.certificate.status == "optimal"
    assert audit(result, X, y)[2] <= 1.01e-3


@pytest.mark.parametrize("solver", ["qp", "smo"])
def test_a_tolerance_below_rounding_stalls(solver):
    X, y = blobs(0, 300, apart=0.5)
    certificate = fit(X, y, C=100, tol=1e-18, solver=solver).certificate
    assert certificate.status == "stalled"
    assert 1e-18 < certificate.kkt_violation < 1e-9


@pytest.mark.parametrize(
    ("solver", "kernel", "rows"),
    [("smo", "rbf", 6000), ("smo", "linear", 6000), ("qp", "rbf", 300), ("qp", "linear", 300)],
)
def test_a_stopped_solve_keeps_a_feasible_model_with_a_true_certificate(solver, kernel, rows):
    X, y = blobs(0, rows, apart=0.5)
    reports = []
    settings = Settings(kernel=Kernel(kernel), scaling="none", solver=solver)
    result = train(
        Data(X, y), settings, monitor=lambda now: reports.append(now) or len(reports) < 4
    )

    certificate = result.certificate
    assert certificate.status == "time_limit"
    reported = certificate.primal, certificate.dual, certificate.kkt_violation
    assert reported == pytest.approx(audit(result, X, y), abs=1e-6)


def test_an_exception_from_the_monitor_abandons_all_threads():
    def cancel(progress):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(Data(*blobs(0, 600, classes=6)), Settings(), Resources(threads=2), cancel)


def test_threads_do_not_change_the_model():
    data = Data(*blobs(0, 9000, apart=0.7))
    one, two = (train(data, Settings(), Resources(threads)) for threads in (1, 2))
    assert (one.model.coefficients != two.model.coefficients).nnz == 0


@pytest.mark.parametrize(
    ("data", "settings", "code"),
    [
        (Data(*blobs(0, 9000)), Settings(solver="qp"), "too-large-for-qp"),
        (Data(*blobs(0, 9000, features=200)), Settings(), "too-large-for-memory"),
        (Data(np.array([[1e200], [0.0]]), np.array([0, 1])), Settings(), "value-too-large"),
        (
            Data(np.ones((2, 3)), np.array([0, 1])),
            Settings(kernel=Kernel("precomputed")),
            "kernel-not-square",
        ),
        (
            Data(np.tri(2), np.array([0, 1])),
            Settings(kernel=Kernel("precomputed")),
            "kernel-not-symmetric",
        ),
        (Data(np.eye(4), np.array([0, 0, 0, 1])), Settings(nu=0.6), "impossible-nu"),
    ],
)
def test_what_cannot_work_is_refused_before_solving(data, settings, code):
    with pytest.raises(InvalidProblem) as refusal:
        check(data, settings, Resources(memory=64 << 20))
    assert refusal.value.code == code


@pytest.mark.parametrize("form", [{"nu": 0.05}, {"kernel": LINEAR, "C": math.inf}], ids=str)
def test_unscaled_columns_with_a_very_thin_margin_are_still_certified(form):
    assert fit(*load_breast_cancer(return_X_y=True), **form).certificate.status == "optimal"


def test_a_nu_far_below_the_noise_is_explained_without_a_time_limit():
    X = np.random.default_rng(0).normal(size=(300, 2))
    with pytest.raises(InvalidProblem, match="Raise `nu`"):
        fit(X, np.arange(300) % 2, nu=0.05)


@pytest.mark.parametrize("solver", ["qp", "smo"])
def test_a_nu_that_leaves_no_margin_is_explained(solver):
    X, y = blobs(0, 400, apart=0.2)
    with pytest.raises(InvalidProblem, match="Raise `nu`"):
        fit(X, y, kernel=LINEAR, nu=0.05, solver=solver)
