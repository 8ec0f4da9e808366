import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.library.calls import boundaries_of, download, export, load, predict, read, refusal, train
from tests.library.exchange.travel import as_libsvm, blobs, fit, libsvm_predict, tools_predict


@pytest.mark.parametrize(
    ("task", "classes", "params", "svm_type"),
    [
        ("classification", 2, {"kernel": "linear"}, b"c_svc"),
        ("classification", 2, {"kernel": "sigmoid", "gamma": 0.02, "nu": 0.6}, b"nu_svc"),
        ("classification", 5, {"kernel": "poly", "degree": 2, "coef0": 1}, b"c_svc"),
        ("regression", 2, {}, b"epsilon_svr"),
        ("regression", 2, {"epsilon": 1000}, b"epsilon_svr"),
        ("regression", 2, {"nu": 0.4}, b"nu_svr"),
        ("novelty", 2, {"nu": 0.3}, b"one_class"),
    ],
)
def test_libsvm_gives_our_predictions(tmp_path, task, classes, params, svm_type):
    scaling = {"scaling": "none"} | ({"target_scaling": "standard"} if task == "regression" else {})
    model = fit(task, *blobs(task, classes), params=params, **scaling)
    content, rows = export(model, "libsvm"), blobs(task, classes, seed=1)[0]
    assert content.split()[1] == svm_type
    ours = predict(model, rows.tolist(), "scores")
    predictions, decisions = libsvm_predict(tmp_path, content, rows)
    clear = np.ones(len(rows), bool)
    if classes == 2:
        assert_allclose(decisions[:, 0], ours["scores"], atol=1e-9)
    else:
        votes = np.sort(np.round(ours["scores"]))
        clear = votes[:, -1] > votes[:, -2]
        assert clear.mean() > 0.8
    assert_allclose(np.array(predictions)[clear], np.array(ours["predictions"])[clear])


@pytest.mark.parametrize("classes", [2, 4])
def test_libsvm_gives_our_probabilities(tmp_path, classes):
    X, y = blobs("classification", classes)
    model = fit("classification", X, y, scaling="none", params={"probability": True})
    _, chances = libsvm_predict(tmp_path, export(model, "libsvm"), X, probability=True)
    ours = predict(model, X.tolist(), "probabilities")["probabilities"]
    assert_allclose(chances, ours, atol=0.005 if classes > 2 else 1e-9)


@pytest.mark.parametrize(
    ("task", "job"),
    [
        ("classification", {"scaling": "standard"}),
        ("novelty", {"scaling": "minmax"}),
        ("regression", {"scaling": "maxabs"}),
        ("regression", {"scaling": "standard", "columns": ["x3", "x1"]}),
        ("regression", {"scaling": "none", "drop": ["x2"]}),
    ],
)
@pytest.mark.parametrize("from_file", [False, True])
def test_scaling_travels_as_a_range_file_and_comes_back(tmp_path, task, job, from_file):
    X, y = blobs(task)
    model = train(read(as_libsvm(X, y)), task=task, **job) if from_file else fit(task, X, y, **job)
    file = download(model, "libsvm")
    assert (file.media_type, file.name) == ("application/zip", "model.zip")
    rows = as_libsvm(blobs(task, seed=1)[0])
    ours = predict(model, rows)["predictions"]
    assert_allclose(tools_predict(tmp_path, file.content, rows), ours, rtol=1e-5)
    back = load(file.content)
    assert back.info["warnings"] == []
    assert_allclose(predict(back, rows)["predictions"], ours, rtol=1e-12)


def test_a_precomputed_kernel_is_written_with_its_row_numbers(tmp_path):
    X, y = blobs("regression", rows=30)
    K = X @ X.T + 100
    model = fit("regression", K, y, params={"kernel": "precomputed"})
    rows = as_libsvm(np.c_[np.arange(1, 31), K], base=0)
    theirs = tools_predict(tmp_path, export(model, "libsvm"), rows)
    assert_allclose(theirs, predict(model, K.tolist())["predictions"], rtol=1e-9)


def test_a_linear_model_far_from_the_origin_keeps_its_digits(tmp_path):
    X, y = blobs("classification", 3)
    X += 1e9
    model = fit("classification", X, y, scaling="none", params={"kernel": "linear"})
    _, decisions = libsvm_predict(tmp_path, export(model, "libsvm"), X)
    ours = [X @ each["weights"] + each["bias"] for each in boundaries_of(model)]
    assert_allclose(-decisions.T, ours, atol=1e-5)


@pytest.mark.parametrize(
    ("content", "options", "job", "reason"),
    [
        (b"a,y\n1,0\n2,1\n", {}, {"params": {"kernel": "laplacian"}}, "no laplacian kernel"),
        (b"a,y\n1,no\n2,yes\n", {}, {}, "'no', 'yes'"),
        (b"a,y\n1,0.5\n2,1\n", {}, {}, "0.5"),
        (b"a,y\n1,0\n2,3000000000\n", {}, {}, "3000000000"),
        (b"a,y\nred,0\nblue,1\nred,0\nblue,1\n", {}, {}, "texts, gaps or transforms of 'a'"),
        (b"a,y\n1,0\n2,1\n-999,1\n", {"missing": "-999"}, {}, "-999"),
        (b"0 0:5\n1 0:9\n", {}, {}, "count from 0"),
        (b"a,y\n1e15,0\n1000000000000000.125,1\n1e15,0\n", {}, {}, "spread"),
    ],
)
def test_what_libsvm_cannot_hold_is_refused_with_the_reason(content, options, job, reason):
    model = train(read(content, **options), **job)
    assert reason in refusal(export, model, "libsvm", slug="not-exportable")
