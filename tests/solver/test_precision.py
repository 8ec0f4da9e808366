"""float32 and stored matrices save time, and change no figure of a certificate."""

from dataclasses import astuple

import numpy as np
import pytest

from solver import Data, Kernel, Resources, Settings
from solver.compiled.kernel import EXP2, apply_curve
from solver.kernels import rounding
from solver.kernels.gram import KernelGram
from solver.kernels.space import Space
from solver.smo import tuning
from solver.smo.checking import CheckedScores
from solver.train import train
from tests.solver.reference import audit, blobs, fit, kernel_matrix


def test_the_float32_exponential_is_as_exact_as_the_bound_assumes():
    arguments = np.linspace(-2, 0, 1 << 21, dtype=np.float32).reshape(-1, 1024)
    values = arguments.copy()
    apply_curve(EXP2, values)
    assert (
        np.abs(values / np.exp2(arguments.astype(float)) - 1).max() < rounding._EXP2_UNITS / 2**24
    )


@pytest.mark.parametrize("name", ["rbf", "laplacian"])
@pytest.mark.parametrize(("features", "density"), [(4, 1), (200, 1), (3000, 0.005)])
def test_float32_scores_are_within_their_bound(name, features, density):
    random = np.random.default_rng(0)
    X = random.normal(size=(300, features)) * (random.random((300, features)) < density)
    X[:100] += 8 * (X[0] != 0)  # close together and far from the centre, where digits cancel
    kernel = Kernel(name, 0.5 / (features * density))
    gram, coefficients = KernelGram(Space(kernel, X), X), random.random(300)
    sums = gram.times(gram.rows, gram.rows, coefficients, np.float32)
    bound = gram.float32_error(gram.rows, gram.rows, coefficients)

    assert (np.abs(sums - kernel_matrix(kernel, X, X) @ coefficients) <= bound).all()
    assert bound.max() < 0.01 * coefficients.sum()


@pytest.mark.parametrize("steps", [300, np.inf], ids=["stopped", "finished"])
@pytest.mark.parametrize(
    "form",
    [{}, {"nu": 0.2}, {"task": "regression", "epsilon": 0.8}, {"task": "novelty", "nu": 0.1}],
    ids=str,
)
def test_a_screened_certificate_is_that_of_a_full_float64_pass(form, steps, monkeypatch):
    X = np.random.default_rng(0).normal(size=(3500, 3))
    y = (X[:, 0] + 0.3 * X[:, 1] ** 2 > 0.3).astype(int)
    settle, screened = CheckedScores.settle, []

    def settle_and_count(self, at):
        settle(self, at)
        screened.append(np.count_nonzero(self._errors))

    def settle_all(self, at):
        settle(self, at)
        at.scores[:] = self._problem.scores(at.beta)

    monkeypatch.setattr(tuning, "SCREENED_WORK", 0)
    found = []
    for method in (settle_and_count, settle_all):
        monkeypatch.setattr(CheckedScores, "settle", method)
        result = train(
            Data(X, y),
            Settings(kernel=Kernel("rbf", 0.1), **form),
            monitor=lambda now: now.iterations < steps,
        )
        boundary = result.boundaries[0]
        found.append(
            (*astuple(boundary.certificate)[1:], boundary.min_margin or 0, *result.model.biases)
        )

    assert screened[-1] > 500
    assert found[0] == pytest.approx(found[1], rel=1e-9, abs=1e-9)


@pytest.mark.parametrize(("memory", "is_stored"), [(1 << 30, True), (185 << 20, False)])
def test_wide_rows_are_certified_with_or_without_room_for_their_matrix(
    memory, is_stored, monkeypatch
):
    X, y = blobs(0, 3100, features=130, apart=0.1)
    stored, outcomes = KernelGram.stored, []
    monkeypatch.setattr(
        KernelGram, "stored", lambda gram: outcomes.append(stored(gram)) or outcomes[-1]
    )
    result = train(Data(X, y), Settings(scaling="none"), Resources(memory=memory))
    certificate = result.certificate

    assert (certificate.status, any(outcomes)) == ("optimal", is_stored)
    figures = certificate.primal, certificate.dual, certificate.kkt_violation
    assert figures == pytest.approx(audit(result, X, y), abs=1e-8)


@pytest.mark.parametrize("scheme", ["ovo", "ovr"])
def test_folds_and_classes_that_share_a_stored_matrix_get_the_same_model(scheme, monkeypatch):
    X, y = blobs(0, 300, features=130, classes=2 if scheme == "ovo" else 3, apart=0.2)
    X[7], y[7] = X[1], y[1]
    shared = fit(X, y, probability=True, multiclass=scheme, tol=1e-7).model
    monkeypatch.setattr(KernelGram, "stored", lambda _: None)
    plain = fit(X, y, probability=True, multiclass=scheme, tol=1e-7).model
    np.testing.assert_allclose(
        shared.predict(X).probabilities, plain.predict(X).probabilities, atol=1e-5
    )


def test_an_unknown_kernel_is_refused():
    with pytest.raises(ValueError, match="Unknown kernel 'cosine'"):
        fit(*blobs(0), kernel=Kernel("cosine", 1.0))
