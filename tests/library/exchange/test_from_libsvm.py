import numpy as np
import pytest
from libsvm import svmutil
from numpy.testing import assert_allclose

from tests.library.calls import export, load, predict, refusal, vectors_of
from tests.library.exchange.travel import (
    TWO_POINTS,
    as_libsvm,
    blobs,
    libsvm_predict,
    libsvm_train,
    tool,
    tools_predict,
    zipped,
)
from tests.service import codes
from tests.shared import shared


def data(name):
    return shared(f"data/{name}").read_bytes()


def test_svmguide1_gives_the_published_predictions():
    model = load(data("models/svmguide1.model"))
    found = predict(model, data("libsvm/svmguide1.t"))["predictions"]
    assert found == list(map(float, data("models/svmguide1.predict").split()))


def test_iris_gives_the_published_probabilities():
    model = load(data("models/iris.svmmodel"))
    found = predict(model, data("models/iris.svmdata"), "probabilities")
    published = np.loadtxt(shared("data/models/iris.out"), skiprows=1)
    assert found["predictions"] == published[:, 0].tolist()
    assert_allclose(found["probabilities"], published[:, 1:], atol=0.005)


@pytest.mark.parametrize(("name", "probability"), [("heart", True), ("heart_one_class", False)])
def test_the_heart_models_agree_with_libsvm(tmp_path, name, probability):
    content = data(f"models/{name}.svmmodel")
    _, rows = svmutil.svm_read_problem(str(shared("data/libsvm/heart_scale")))
    field = "probabilities" if probability else "scores"
    found = predict(load(content), data("libsvm/heart_scale"), field)
    predictions, values = libsvm_predict(tmp_path, content, rows, probability)
    assert found["predictions"] == predictions
    assert_allclose(found[field], values.squeeze(), atol=1e-6)


@pytest.mark.parametrize("kernel", ["-t 0", "-t 1 -d 2 -r 1", "-t 2", "-t 3 -g 0.02 -r -0.5"])
@pytest.mark.parametrize(
    ("svm_type", "classes"), [(0, 2), (0, 5), (1, 2), (1, 3), (2, 2), (3, 2), (4, 2)]
)
def test_every_type_and_kernel_agrees_and_goes_back(tmp_path, svm_type, classes, kernel):
    X, y = blobs("regression" if svm_type > 2 else "classification", classes)
    content = libsvm_train(tmp_path, X, y, f"-s {svm_type} {kernel}")
    model, rows = load(content), blobs("classification", classes, seed=1)[0]
    predictions, decisions = libsvm_predict(tmp_path, content, rows)
    found = predict(model, rows.tolist(), "scores")
    assert_allclose(found["predictions"], predictions, rtol=1e-9)
    if classes == 2:  # LIBSVM's positive class is 7, the first that it met, and so is ours
        assert_allclose(found["scores"], decisions[:, 0], atol=1e-8)

    again = export(model, "libsvm")
    assert again.split()[:4] == content.split()[:4]
    assert_allclose(libsvm_predict(tmp_path, again, rows)[1], decisions, atol=1e-8)


@pytest.mark.parametrize(("classes", "sign"), [(2, 1), (2, -1), (5, 1)])
def test_probabilities_follow_the_labels_in_any_order(tmp_path, classes, sign):
    X, y = blobs("classification", classes, rows=150)
    content = libsvm_train(tmp_path, X, sign * y, "-b 1")
    model = load(content)
    _, chances = libsvm_predict(tmp_path, content, X, probability=True)
    found = predict(model, X.tolist(), "probabilities")["probabilities"]
    assert_allclose(found, chances, atol=0.005)
    again = export(model, "libsvm")
    assert_allclose(libsvm_predict(tmp_path, again, X, probability=True)[1], chances, atol=1e-12)


@pytest.mark.parametrize(("svm_type", "key"), [(2, b"prob_density_marks"), (3, b"probA")])
def test_other_probability_models_are_kept_for_the_way_back(tmp_path, svm_type, key):
    content = libsvm_train(tmp_path, *blobs("regression"), f"-s {svm_type} -b 1")
    model = load(content)
    assert codes(model.info) == ["probabilities-not-served"]
    before, after = (
        list(map(float, text.partition(key)[2].splitlines()[0].split()))
        for text in (content, export(model, "libsvm"))
    )
    assert before
    assert after == before


@pytest.mark.parametrize("labels", [b"1 2", b"2 1"])
def test_a_score_of_zero_goes_to_the_second_label(tmp_path, labels):
    content = TWO_POINTS.replace(b"label 1 2", b"label " + labels)
    model, far = load(content.replace(b"rbf", b"linear")), np.array([[50.0, -50.0]])
    assert libsvm_predict(tmp_path, content, far)[0] == [int(labels[-1:])]
    assert predict(model, far.tolist())["predictions"] == [int(labels[-1:])]
    assert b"\nrho 0\n" in export(model, "libsvm")


@pytest.mark.parametrize("labels", [b"1 2 3", b"3 1 2", b"2 3 1"])
def test_a_tied_vote_goes_to_the_first_label(tmp_path, labels):
    circle = b"nr_class 3\ntotal_sv 0\nrho -1 3 -2\nlabel %b\nnr_sv 0 0 0\nSV\n" % labels
    content = b"svm_type c_svc\nkernel_type rbf\ngamma 1\n" + circle
    model = load(content)
    for each in (content, export(model, "libsvm")):
        assert libsvm_predict(tmp_path, each, [[1]])[0] == [int(labels[:1])]
    assert predict(model, [[1]])["predictions"] == [int(labels[:1])]


@pytest.mark.parametrize("bounds", [(), ("-l", "0"), ("-l", "2", "-u", "5", "-y", "-3", "1")])
def test_a_range_file_scales_as_svm_scale_does(tmp_path, bounds):
    """x2 and x5 are constant in training, and x6 is new, so svm-scale drops all three."""
    X, y = blobs("regression")
    constant = np.full(len(X), 4.0)
    (tmp_path / "raw").write_bytes(as_libsvm(np.c_[X[:, 0], constant, X[:, 1:], constant], y))
    (tmp_path / "scaled").write_bytes(tool(tmp_path, "svm-scale", *bounds, "-s", "r", "raw"))
    tool(tmp_path, "svm-train", "-s", "3", "-c", "10", "scaled", "m")
    content, ranges = (tmp_path / "m").read_bytes(), (tmp_path / "r").read_bytes()
    wide = np.c_[blobs("regression", seed=1)[0], X] * 1.5
    expected = np.array(tools_predict(tmp_path, zipped(content, ranges), as_libsvm(wide)))
    if "-y" in bounds:
        expected = y.min() + (expected + 3) / 4 * np.ptp(y)

    model = load(content, ranges)
    assert model.info["columns"] == ["x1", "x3", "x4"]
    assert codes(model.info) == ["target-unscaled"] * ("-y" in bounds)
    found = predict(model, as_libsvm(wide))
    assert_allclose(found["predictions"], expected, rtol=1e-4)
    assert codes(found) == ["extra-features"]
    named = [{f"x{j}": x for j, x in enumerate(row, 1)} for row in wide.tolist()]
    assert_allclose(predict(model, named)["predictions"], expected, rtol=1e-4)
    whole = load(zipped(ranges, content), n_features=6)
    assert_allclose(predict(whole, wide.tolist())["predictions"], expected, rtol=1e-4)
    again = tools_predict(tmp_path, export(model, "libsvm"), as_libsvm(wide))
    assert_allclose(again, expected, rtol=1e-4)

    for vector in vectors_of(model):
        row = [vector["x"].get(name, 0) for name in ("x1", "x3", "x4")]
        assert np.abs(X - row).max(axis=1).min() < 1e-3


def test_a_range_file_of_other_data_is_noticed():
    detail = refusal(load, TWO_POINTS, b"x\n-1 1\n1 0 9\n", slug="model-mismatch")
    assert "index 2" in detail
    model = load(TWO_POINTS, b"y\n0 1\n1 2\nx\n0 1\n1 0 9\n2 0 9\n")
    assert codes(model.info) == ["target-range-ignored", "vectors-outside-range"]


def test_coefficients_of_the_wrong_sign_are_followed_with_a_warning():
    model = load(TWO_POINTS.replace(b"\n1 1:", b"\n-1 1:").replace(b"-1 1:-1", b"1 1:-1"))
    assert codes(model.info) == ["reversed-coefficients"]
    assert predict(model, [[1, 1]])["predictions"] == [2]


def test_a_precomputed_kernel_needs_its_width_and_goes_both_ways(tmp_path):
    X, y = blobs("classification", 3, rows=30)
    K = np.c_[np.arange(1, 31), X @ X.T]
    (tmp_path / "K").write_bytes(as_libsvm(K + (K == 0) * 1e-9, y, base=0))
    tool(tmp_path, "svm-train", "-t", "4", "K", "m")
    content, rows = (tmp_path / "m").read_bytes(), (tmp_path / "K").read_bytes()
    assert "n_features" in refusal(load, content, slug="model-mismatch")
    model, expected = load(content, n_features=30), tools_predict(tmp_path, content, rows)
    assert predict(model, rows)["predictions"] == expected
    assert predict(model, K[:, 1:].tolist())["predictions"] == expected
    assert tools_predict(tmp_path, export(model, "libsvm"), rows) == expected


def test_the_width_and_the_index_base_can_be_given():
    assert load(TWO_POINTS, n_features=4).info["n_features"] == 4
    assert "2 features" in refusal(load, TWO_POINTS, n_features=1, slug="model-mismatch")
    from_zero = load(TWO_POINTS, index_base=0)
    assert codes(from_zero.info) == ["zero-based"]
    assert predict(from_zero, b"0 0:1 2:1\n0 0:1 1:-1\n")["predictions"] == [1, 2]
    with_zero = TWO_POINTS.replace(b" 1:", b" 0:")
    assert export(load(with_zero), "libsvm") == with_zero
