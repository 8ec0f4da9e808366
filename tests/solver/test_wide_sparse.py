from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from solver import Data, Kernel, Resources, Settings, WarmStart, solve, weight_columns
from solver.smo import coordinates
from solver.train import train
from tests.solver.reference import audit, fit, peer, peer_scores

LINEAR = Kernel("linear")


def documents(rows=400, classes=2, numbers=0):
    """Rows of unit length whose terms depend on the class, with dense columns on their right."""
    random = np.random.default_rng(0)
    y, X = np.arange(rows) % classes, np.zeros((rows, 3000))
    terms = (3000 * random.random((rows, 20)) ** 3).astype(int)
    terms[:, :5] = (terms[:, :5] + 100 * y[:, None]) % 3000
    np.put_along_axis(X, terms, random.random((rows, 20)), axis=1)
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    return sparse.csr_array(np.hstack([X, random.normal(size=(rows, numbers))])), y


@pytest.fixture
def no_fallback(monkeypatch):
    monkeypatch.setattr(coordinates, "_LEAST_PASSES", 3000)
    monkeypatch.delattr(solve, "decompose")


@pytest.mark.usefixtures("no_fallback")
@pytest.mark.parametrize("numbers", [0, 4])
@pytest.mark.parametrize(
    ("task", "form"),
    [
        ("classification", {"C": 1.0}),
        ("classification", {"C": 100.0}),
        ("classification", {"nu": 0.4}),
        ("regression", {"C": 1.0}),
        ("regression", {"nu": 0.4}),
        ("novelty", {"nu": 0.3}),
    ],
    ids=str,
)
def test_coordinate_descent_agrees_with_scikit_learn(task, form, numbers):
    X, y = documents(numbers=numbers)
    y = y + np.sin(np.arange(len(y))) if task == "regression" else y
    result = fit(X, y, task=task, kernel=LINEAR, tol=1e-5, **form)
    theirs = peer(task, LINEAR, **form).fit(X, y)

    assert result.certificate.status == "optimal"
    np.testing.assert_allclose(result.model.predict(X).scores, peer_scores(theirs, X), atol=1e-3)


@pytest.mark.parametrize("C", [0.001, 1.0, 1e4])
@pytest.mark.parametrize("passes", [2, 3000], ids=["falling back", "in full"])
def test_the_certificate_holds_for_rows_with_both_labels(C, passes, monkeypatch):
    monkeypatch.setattr(coordinates, "_MOST_PASSES", passes)
    X, y = documents()
    X, y = sparse.vstack([X, X[:5], sparse.csr_array((2, 3000))]), np.r_[y, 1 - y[:5], 0, 1]
    result = fit(X, y, kernel=LINEAR, C=C)
    primal, dual, violation = audit(result, X, y)

    assert result.certificate.status == "optimal"
    assert violation <= 1e-3
    assert (result.certificate.primal, result.certificate.dual) == pytest.approx((primal, dual))


@pytest.mark.usefixtures("no_fallback")
def test_a_hard_margin_is_met():
    result = fit(*documents(250), kernel=LINEAR, C=np.inf)
    assert result.certificate.status == "optimal"
    assert result.boundaries[0].min_margin == pytest.approx(1, abs=1e-3)


@pytest.mark.usefixtures("no_fallback")
@pytest.mark.parametrize("scheme", ["ovo", "ovr"])
def test_threads_change_no_digit_and_a_solved_start_takes_no_step(scheme):
    data, settings = Data(*documents(classes=6)), Settings(kernel=LINEAR, multiclass=scheme)
    alone, together = train(data, settings), train(data, settings, Resources(threads=2))
    again = train(data, settings, start=WarmStart(alone.model, 1.0, rows=alone.rows))
    np.testing.assert_array_equal(alone.model.biases, together.model.biases)
    assert (again.certificate.status, again.iterations) == ("optimal", 0)


def test_a_stopped_descent_leaves_a_feasible_model():
    X, y = documents()
    result = train(Data(X, y), Settings(kernel=LINEAR), monitor=lambda at: not at.iterations)
    assert result.certificate.status == "time_limit"
    assert 0 < result.certificate.dual == pytest.approx(audit(result, X, y)[1])


@pytest.mark.parametrize("layout", ["dense", "sparse"])
def test_one_row_scores_as_it_does_among_others(layout, monkeypatch):
    X, y = documents(classes=3, numbers=2)
    X = sparse.csr_array(X.toarray().clip(0))  # so that some rows lack a shifted column
    settings = Settings(kernel=LINEAR, multiclass="ovr", scaling="standard")
    model = train(Data(X, y, indicators=np.arange(3002) < 3000), settings).model
    if layout == "sparse":
        monkeypatch.setattr(weight_columns, "_SMALL", 0)
        model = replace(model, weights=model.weights * (abs(model.weights) > 0.3))
    expected = model.scaler.apply(X[:10].toarray()) @ model.weights.toarray().T + model.biases
    singly = np.vstack([model.predict(X[[row]]).scores for row in range(10)])
    np.testing.assert_allclose(singly, expected, atol=1e-12)
    np.testing.assert_allclose(model.predict(X[:10]).scores, expected, atol=1e-12)
