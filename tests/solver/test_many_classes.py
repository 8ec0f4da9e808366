"""Pairs of classes that are solved together, and fits that are stopped and resumed."""

import math
from dataclasses import astuple, replace

import numpy as np
import pytest

from solver import Boundaries, Data, Kernel, NotSeparable, Resources, Settings, WarmStart, batches
from solver.storage import from_parts, to_parts
from solver.train import train
from tests.solver.reference import blobs, fit, kernel_matrix, peer

RBF = Kernel("rbf", 0.3)
PLAIN = Settings(kernel=RBF, scaling="none")


def audit_pairs(result, X, y):
    """(pair, 4): primal, dual, violation and least margin, from the model and NumPy alone."""
    model, C, figures = result.model, result.settings.C, []
    K, betas = kernel_matrix(model.kernel, X, X), model.coefficients.toarray()
    for negative, positive, stored, bias in zip(*model.sides, betas, model.biases, strict=True):
        beta = np.zeros(len(y))
        beta[result.rows] = stored
        own = np.flatnonzero((y == negative) | (y == positive) | (negative < 0))
        beta, sign = beta[own], np.where(y[own] == positive, 1, -1)
        f, alpha = K[np.ix_(own, own)] @ beta, beta * sign
        rises = np.where(sign > 0, alpha < C, alpha > 0)
        falls = np.where(sign > 0, alpha > 0, alpha < C)
        margins = sign * (f + bias)
        primal = beta @ f / 2 + C * np.maximum(0, 1 - margins).sum()
        worst = max(0, (sign - f)[rises].max() - (sign - f)[falls].min())
        figures.append((primal, alpha.sum() - beta @ f / 2, worst, margins.min()))
    return np.array(figures)


def reported(result):
    each = result.boundaries
    return np.column_stack([each.primal, each.dual, each.kkt_violation, each.min_margin])


def stop_after(boundaries):
    return lambda progress: progress.boundaries_done < boundaries


@pytest.mark.parametrize("kernel", [RBF, Kernel("linear")], ids=lambda kernel: kernel.name)
@pytest.mark.parametrize("form", [{"C": 2.0}, {"nu": 0.6}], ids=str)
def test_many_small_pairs_agree_with_scikit_learn(kernel, form):
    X, y = blobs(0, 490, features=5, classes=70, apart=3)
    result = fit(X, y, kernel=kernel, tol=1e-7, **form)
    theirs = peer("classification", kernel, decision_function_shape="ovo", **form).fit(X, y)

    assert result.certificate.status == "optimal"
    np.testing.assert_allclose(result.model.pair_scores(X), -theirs.decision_function(X), atol=2e-3)
    theirs.decision_function_shape = "ovr"
    agree = result.model.predict(X).values == theirs.decision_function(X).argmax(axis=1)
    assert agree.mean() > 0.99


@pytest.mark.parametrize(("features", "C"), [(3, 1.0), (3, 1e5), (150, 1.0)])
def test_every_pair_has_its_own_true_certificate(features, C, monkeypatch):
    """With several bands, one class too large for any, and a C that leaves pairs to others."""
    monkeypatch.setattr(batches, "_BAND_ROWS", 100)
    monkeypatch.setattr(batches, "_SMALL_CLASS", 90)
    X, y = blobs(1, 400, features, classes=10)
    y = np.minimum(y * 3 % 10, 7)
    result = fit(X, y, kernel=Kernel("rbf", 0.5 / features), C=C)

    assert result.certificate.status == "optimal"
    np.testing.assert_allclose(reported(result), audit_pairs(result, X, y), rtol=1e-7, atol=1e-7)


def test_a_hard_margin_names_rows_of_the_pair_that_overlaps():
    X, y = blobs(0, 300, features=2, classes=3, apart=0.01)
    X[y == 1] += 50
    with pytest.raises(NotSeparable) as refusal:
        fit(X, y, kernel=Kernel("linear"), C=math.inf)
    assert set(y[refusal.value.rows]) == {0, 2}


@pytest.mark.parametrize("form", [{}, {"nu": 0.5}], ids=str)
def test_pairs_together_get_the_probabilities_of_pairs_alone(form, monkeypatch):
    X, y = blobs(2, 240, classes=4, apart=2)
    together = fit(X, y, kernel=RBF, probability=True, tol=1e-7, **form)
    monkeypatch.setattr(batches, "_SMALL_CLASS", 0)
    alone = fit(X, y, kernel=RBF, probability=True, tol=1e-7, **form)

    assert together.calibrations == {"held_out"}
    np.testing.assert_allclose(together.model.sigmoids, alone.model.sigmoids, atol=1e-4)


def test_threads_and_scarce_memory_change_no_pair(monkeypatch):
    monkeypatch.setattr(batches, "_BAND_ROWS", 50)
    data = Data(*blobs(0, 300, features=140, classes=12))
    one, two = train(data, Settings()), train(data, Settings(), Resources(2, 3_800_000))
    assert (one.model.coefficients != two.model.coefficients).nnz == 0


@pytest.mark.parametrize("scheme", ["ovo", "ovr"])
def test_a_stop_leaves_the_other_boundaries_empty_with_true_certificates(scheme):
    X, y = blobs(0, 210, classes=70, apart=3)
    settings = replace(PLAIN, probability=True, multiclass=scheme)
    result = train(Data(X, y), settings, monitor=stop_after(1))
    model = from_parts(*to_parts(result.model))

    assert result.certificate.status == "time_limit"
    assert result.boundaries[0].certificate.status == "optimal"
    assert result.boundaries[-1].norm == 0
    np.testing.assert_allclose(reported(result), audit_pairs(result, X, y), atol=1e-9)
    np.testing.assert_allclose(model.predict(X[:5]).probabilities.sum(axis=1), 1)


@pytest.mark.parametrize("form", [{}, {"nu": 0.5}, {"kernel": Kernel("linear")}], ids=str)
def test_a_fit_that_is_stopped_at_once_is_a_valid_model(form):
    X, y = blobs(0, 210, classes=70, apart=3)
    result = train(Data(X, y), replace(PLAIN, probability=True, **form), monitor=lambda _: False)
    assert (result.certificate.status, result.iterations) == ("time_limit", 0)
    assert np.isfinite(from_parts(*to_parts(result.model)).predict(X[:5]).probabilities).all()
    Boundaries.from_arrays(result.boundaries.to_arrays())


def test_stopping_and_resuming_repeats_no_step():
    data, start, steps = Data(*blobs(0, 420, classes=140, apart=3)), None, []
    for _ in range(6):  # three bands make six batches
        part = train(data, PLAIN, monitor=stop_after(1), start=start)
        start = WarmStart(part.model, 1.0, rows=part.rows)
        steps.append(part.iterations)
    whole = train(data, PLAIN)

    assert part.certificate.status == "optimal"
    assert part.certificate.dual == pytest.approx(whole.certificate.dual)
    assert sum(steps) == whole.iterations
    assert train(data, PLAIN, start=start).iterations == 0


@pytest.fixture(scope="module")
def boundaries():
    return fit(*blobs(0, 210, classes=3)).boundaries


def test_boundaries_survive_as_arrays_and_as_a_list(boundaries):
    items = list(boundaries)
    assert len(items) == 3
    assert items[0].epsilon is None
    assert list(Boundaries.of(items)) == items
    assert list(Boundaries.from_arrays(boundaries.to_arrays())[1:]) == items[1:]
    figures = np.array([astuple(item.certificate)[1:] for item in items])
    expected = (*figures[:, :2].sum(axis=0), *figures[:, 2:].max(axis=0))
    assert astuple(boundaries.certificate)[1:] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("status", [0, 4, 0]),
        ("status", [0.0, 0.0, 0.0]),
        ("dual", [1.0, 2.0]),
        ("dual", [1.0, np.nan, 1.0]),
        ("primal", [1.0, np.inf, 1.0]),
        ("norm", [1.0, -1.0, 1.0]),
    ],
)
def test_tampered_boundaries_are_refused(boundaries, name, values):
    with pytest.raises(ValueError, match="cannot be right"):
        Boundaries.from_arrays(boundaries.to_arrays() | {name: np.array(values)})
