import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from solver import Data, Kernel, Settings, WarmStart
from solver.checkpoints import Checkpoints
from solver.storage import from_parts, to_parts
from solver.train import train
from tests.solver.reference import blobs, fit, seeds

FORMS = [
    {"task": "classification"},
    {"task": "classification", "probability": True, "class_weights": "balanced"},
    {"task": "classification", "nu": 0.75},
    {"task": "regression"},
    {"task": "regression", "nu": 0.5},
    {"task": "novelty", "nu": 0.3},
]


@pytest.mark.parametrize("form", FORMS, ids=str)
@given(seed=seeds, scaling=st.sampled_from(["standard", "minmax", "maxabs"]))
def test_a_weight_of_k_is_k_copies(form, seed, scaling):
    X, y = blobs(seed, 30)
    y = X[:, 0] ** 2 + y if form["task"] == "regression" else y
    counts = np.random.default_rng(seed).integers(2, 5, 30)
    settings = Settings(scaling=scaling, **form)
    weighted = train(Data(X, y, counts.astype(float)), settings)
    copied = train(Data(X.repeat(counts, axis=0), y.repeat(counts)), settings)

    assert weighted.settings.kernel.gamma == pytest.approx(copied.settings.kernel.gamma)
    first, second = weighted.model.predict(X), copied.model.predict(X)
    np.testing.assert_allclose(first.scores, second.scores, atol=1e-6)
    if form.get("probability"):
        np.testing.assert_allclose(first.probabilities, second.probabilities, atol=1e-3)
    if form == {"task": "classification"}:
        assert copied.support.alpha.max() <= 1


@pytest.mark.parametrize("scaling", ["standard", "minmax", "maxabs"])
def test_sparse_and_dense_rows_scale_alike_and_indicators_not_at_all(scaling):
    X, y = blobs(0, 60, features=5)
    X[np.abs(X) < 1] = 0
    X[:, 1], X[:, 2:] = 7, X[:, 2:] > 0
    indicators = np.arange(5) >= 2
    dense, thin = (
        train(Data(rows, y, indicators=indicators), Settings(scaling=scaling)).model
        for rows in (X, sparse.csr_array(X))
    )
    assert sparse.issparse(thin.vectors)
    assert set(dense.vectors[:, 2:].ravel()) == {0, 1}
    np.testing.assert_allclose(thin.predict(X).scores, dense.predict(X).scores, atol=1e-7)


@pytest.mark.parametrize(
    ("X", "chosen"),
    [(np.eye(4) - 0.5, "none"), (5 * np.eye(12), "maxabs"), (5 * np.eye(4), "standard")],
)
def test_automatic_scaling_follows_the_values(X, chosen):
    assert train(Data(X, np.arange(len(X)) % 2), Settings()).settings.scaling == chosen


def test_linear_weights_are_in_the_users_units():
    X, _ = blobs(0, 80)
    X = X * [1, 100, 1e4] + 500
    y = X @ [3.0, -0.02, 1e-4] + 40
    model = train(Data(X, y), Settings("regression", Kernel("linear"), C=100, epsilon=0)).model
    weights, biases = model.in_user_units()
    np.testing.assert_allclose([*weights.toarray()[0], *biases], [3, -0.02, 1e-4, 40], rtol=1e-6)


@pytest.mark.parametrize("classes", [2, 4])
def test_probabilities_are_calibrated_and_decide_the_label(classes):
    X, y = blobs(7, 3000, classes=classes)
    model = fit(X[:1000], y[:1000], probability=True).model
    prediction = model.predict(X[1000:])
    confidence = prediction.probabilities.max(axis=1)

    assert (model.sigmoids[:, 0] > 0).all()
    np.testing.assert_allclose(prediction.probabilities.sum(axis=1), 1)
    assert (prediction.values == prediction.probabilities.argmax(axis=1)).all()
    assert confidence.mean() == pytest.approx((prediction.values == y[1000:]).mean(), abs=0.04)


def test_probabilities_of_noise_that_was_learnt_by_heart_stay_near_a_half():
    X = np.random.default_rng(0).normal(size=(700, 150))
    result = fit(X[:200], np.arange(200) % 2, kernel=Kernel("linear"), probability=True)
    assert result.calibrations == {"flat"}
    np.testing.assert_allclose(result.model.predict(X[200:]).probabilities, 0.5, atol=0.01)


def test_a_calibration_that_is_stopped_says_so():
    data, reports = Data(*blobs(0, 600)), []
    train(data, Settings(), monitor=lambda now: reports.append(now) or True)
    left = iter(reports)
    result = train(data, Settings(probability=True), monitor=lambda _: bool(next(left, None)))
    assert (result.certificate.status, result.calibrations) == ("optimal", {"own_scores"})


@pytest.mark.parametrize("rows", [2, 3, 6, 12])
def test_probabilities_of_tiny_data_keep_the_classes_in_order(rows):
    X, y = blobs(0, rows, apart=10)
    assert (fit(X, y, probability=True).model.predict(X).values == y).all()


@pytest.mark.parametrize("form", FORMS[::2] + FORMS[3::2], ids=str)
def test_warm_start_after_added_rows_reaches_the_same_optimum_in_fewer_steps(form):
    X, y = blobs(0, 1500, classes=3)
    y = np.sin(X[:, 0]) + X[:, 1] if form["task"] == "regression" else y
    settings = Settings(kernel=Kernel("rbf", 0.5), **form)
    earlier = train(Data(X[20:], y[20:]), settings)
    start = WarmStart(earlier.model, 1.0, vectors=X[20:][earlier.rows])
    cold, warm = train(Data(X, y), settings), train(Data(X, y), settings, start=start)

    assert warm.certificate.status == "optimal"
    assert warm.certificate.dual == pytest.approx(cold.certificate.dual, rel=1e-3)
    assert warm.iterations < cold.iterations


def test_warm_start_after_a_change_of_C_reaches_the_same_optimum_in_fewer_steps():
    data = Data(*blobs(0, 1500, features=8, apart=0.5))
    earlier = train(data, Settings(C=1))
    start = WarmStart(earlier.model, 1.0, rows=earlier.rows)
    cold, warm = train(data, Settings(C=1.5)), train(data, Settings(C=1.5), start=start)

    assert warm.certificate.dual == pytest.approx(cold.certificate.dual, rel=1e-5)
    assert warm.iterations < cold.iterations


def test_a_stored_model_is_exact_and_a_tampered_one_is_refused():
    X, y = blobs(0, classes=3)
    model = fit(sparse.csr_array(X), y, probability=True, scaling="maxabs").model
    facts, arrays = to_parts(model)
    assert (
        from_parts(facts, arrays).predict(X).probabilities == model.predict(X).probabilities
    ).all()

    arrays["vectors.indices"] = arrays["vectors.indices"] + 1
    with pytest.raises(ValueError, match="indices"):
        from_parts(facts, arrays)


@pytest.mark.parametrize(("classes", "rows"), [(0, 3000), (2, 5000), (40, 3000)])
def test_a_fit_goes_on_from_a_checkpoint_to_the_same_optimum(classes, rows):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, 4))
    y = random.integers(0, classes, rows) if classes else X[:, 0] + random.normal(size=rows)
    data, saved = Data(X, y), []
    settings = Settings(task="classification" if classes else "regression", C=10, solver="smo")
    whole = train(data, settings, checkpoints=Checkpoints(saved.append, 0))
    resumed = train(data, settings, checkpoints=Checkpoints(saved.append, 1e9, saved[-1]))

    assert resumed.certificate.status == "optimal"
    assert resumed.certificate.dual == pytest.approx(whole.certificate.dual, rel=1e-5)
    assert resumed.iterations < 0.8 * whole.iterations
