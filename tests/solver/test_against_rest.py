from dataclasses import replace

import numpy as np
import pytest
from sklearn.multiclass import OneVsRestClassifier

from solver import Data, InvalidProblem, Kernel, NotSeparable, Resources, Settings, WarmStart, check
from solver.storage import from_parts, to_parts
from solver.train import train
from tests.solver.reference import KERNELS, blobs, fit, kernel_matrix, peer

RBF = Kernel("rbf", 0.5)
OVR = Settings(kernel=RBF, scaling="none", multiclass="ovr")


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.name)
@pytest.mark.parametrize("form", [{"C": 2.0}, {"nu": 0.37}], ids=str)
@pytest.mark.parametrize("rows", [60, 300])
def test_scores_agree_with_scikit_learn(kernel, form, rows):
    X, y = blobs(3, rows, features=5, classes=4, apart=2)
    result = fit(X, y, kernel=kernel, multiclass="ovr", tol=1e-7, **form)
    theirs = OneVsRestClassifier(peer("classification", kernel, **form)).fit(X, y)
    prediction = result.model.predict(X)

    assert result.certificate.status == "optimal"
    np.testing.assert_allclose(prediction.scores, theirs.decision_function(X), atol=2e-3)
    np.testing.assert_array_equal(prediction.values, theirs.predict(X))
    np.testing.assert_array_equal(result.model.vector_classes, y[result.rows])
    np.testing.assert_array_equal(result.model.sides, [[-1] * 4, range(4)])


def test_a_precomputed_kernel_gives_the_same_scores():
    X, y = blobs(0, 45, classes=3)
    K = kernel_matrix(RBF, X, X)
    given = fit(K, y, kernel=Kernel("precomputed"), multiclass="ovr").model
    computed = train(Data(X, y), OVR).model
    np.testing.assert_allclose(given.predict(K).scores, computed.predict(X).scores, atol=1e-6)


def test_two_classes_have_one_boundary():
    X, y = blobs(0)
    result, usual = train(Data(X, y), OVR), fit(X, y, kernel=RBF)
    assert result.model.multiclass == result.settings.multiclass == "ovo"
    np.testing.assert_array_equal(result.model.predict(X).scores, usual.model.predict(X).scores)


def test_a_row_is_weighted_by_its_own_class_and_copies_may_disagree():
    X, y = blobs(1, 60, classes=3)
    X, y = np.vstack([X, X[:20], X[:10]]), np.concatenate([y, (y[:20] + 1) % 3, y[:10]])
    weights, by_class = np.linspace(0.5, 2, 90), np.array([1.0, 3.0, 0.5])
    result = train(Data(X, y, weights), replace(OVR, class_weights=tuple(by_class)))

    assert result.certificate.status == "optimal"
    for label, scores in enumerate(result.model.predict(X).scores.T):
        theirs = peer("classification", RBF).fit(X, y == label, weights * by_class[y])
        np.testing.assert_allclose(scores, theirs.decision_function(X), atol=1e-4)


def test_a_hard_margin_needs_each_class_apart_from_all_others():
    X, y = np.array([[0.0], [1], [4], [5], [8], [9]]), np.arange(6) // 2
    with pytest.raises(NotSeparable):
        fit(X, y, kernel=Kernel("linear"), C=np.inf, multiclass="ovr")
    result = train(Data(X, y), replace(OVR, C=np.inf))
    assert result.certificate.status == "optimal"
    assert [each.min_margin for each in result.boundaries] == pytest.approx([1, 1, 1])


def test_nu_is_limited_by_the_smallest_class_among_all_rows():
    data = Data(*blobs(0, 40, classes=4))
    assert train(data, replace(OVR, nu=0.5)).certificate.status == "optimal"
    with pytest.raises(InvalidProblem, match=r"at most 0\.5, twice the smallest class's share"):
        check(data, replace(OVR, nu=0.51), Resources())


def test_every_boundary_counts_all_rows_against_the_size_of_qp():
    data = Data(*blobs(0, 9000, classes=3))
    check(data, Settings(solver="qp"), Resources())
    with pytest.raises(InvalidProblem, match="this problem has 9,000"):
        check(data, replace(OVR, solver="qp"), Resources())


def test_probabilities_are_a_softmax_of_the_scores():
    X, y = blobs(0, 90, classes=3, apart=2)
    model = fit(X, y, kernel=Kernel("linear"), multiclass="ovr", probability=True).model
    prediction = model.predict(X)
    chance = np.exp(prediction.scores * model.sigmoids[:, 0] + model.sigmoids[:, 1])
    np.testing.assert_allclose(prediction.probabilities, chance / chance.sum(1, keepdims=True))
    np.testing.assert_array_equal(prediction.values, chance.argmax(axis=1))
    far = replace(model, biases=model.biases - 1e6).predict(X)
    np.testing.assert_allclose(far.probabilities, prediction.probabilities, rtol=1e-6)


def test_a_warm_start_follows_renumbered_classes():
    X, y = blobs(0, 300, classes=3)
    first, renumbered = train(Data(X, y), OVR), np.array([2, 0, 1])
    start = WarmStart(first.model, 1.0, vectors=first.model.vectors, classes=renumbered)
    second = train(Data(X, renumbered[y]), OVR, start=start)
    assert (second.certificate.status, second.iterations, second.start_found) == ("optimal", 0, 1)


@pytest.mark.parametrize(("old", "new"), [("ovo", "ovr"), ("ovr", "ovo")])
def test_a_warm_start_from_the_other_scheme_reaches_the_same_optimum(old, new):
    data, settings = Data(*blobs(0, 80, classes=4)), replace(OVR, multiclass=new)
    first = train(data, replace(OVR, multiclass=old))
    warm = train(data, settings, start=WarmStart(first.model, 1.0, rows=first.rows))
    assert warm.certificate.dual == pytest.approx(train(data, settings).certificate.dual)


def test_the_monitor_counts_a_boundary_a_class_and_can_stop():
    seen = []
    result = train(Data(*blobs(0, 400, classes=4)), OVR, monitor=lambda at: bool(seen.append(at)))
    assert (result.certificate.status, seen[0].boundaries) == ("time_limit", 4)


def test_storage_keeps_the_scheme_and_refuses_what_does_not_fit_it():
    X, y = blobs(0, 45, classes=3)
    model = train(Data(X, y), OVR).model
    facts, arrays = to_parts(model)
    loaded = from_parts(facts, arrays)
    np.testing.assert_array_equal(loaded.predict(X).scores, model.predict(X).scores)
    np.testing.assert_array_equal(loaded.vector_classes, model.vector_classes)

    labels = arrays["vector_labels"]
    for wrong in (labels + 1, labels - 1, labels[1:], labels * 1.0):
        with pytest.raises(ValueError, match="vector"):
            from_parts(facts, arrays | {"vector_labels": wrong})
    for scheme in ("ovo", "all"):
        with pytest.raises(ValueError, match="cannot be right"):
            from_parts(facts | {"multiclass": scheme}, arrays)
    with pytest.raises(ValueError, match="scheme"):
        from_parts(facts, arrays | {"tie_order": np.arange(3)})


def test_a_file_without_a_scheme_is_one_against_one():
    facts, arrays = to_parts(fit(*blobs(0, 45, classes=3)).model)
    del facts["multiclass"]
    np.testing.assert_array_equal(from_parts(facts, arrays).sides, [[0, 0, 1], [1, 2, 2]])
