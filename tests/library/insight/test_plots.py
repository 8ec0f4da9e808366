import numpy as np
import pytest

from tests.library.calls import evaluate, predict, read, refusal, train, vectors_of
from tests.library.insight.views import near, plotted

HARD = {"kernel": "linear", "margin": "hard"}
X = np.random.default_rng(0).normal(size=(40, 3)) * [1, 10, 100] + [0, 50, 1000]
SIGNAL = X[:, 0] + (X[:, 1] - 50) / 10


def test_three_points_are_drawn_as_on_paper():
    plot = plotted(train(params=HARD))
    for name, level in {"margin-0": 2, "boundary": 4, "margin-1": 6}.items():
        assert plot.line(name).sum(axis=1) == near(level)
    assert plot.marks("on_margin") == near([[1, 1], [3, 3]])
    assert plot.marks("other") == near([[4, 3]])


@pytest.mark.parametrize("task", ["classification", "novelty"])
def test_a_slice_is_in_the_users_units_at_the_values_that_it_states(task):
    model = train({"X": X.tolist(), "y": (SIGNAL > 0).tolist()}, task=task)
    plot = plotted(model, x="x2", y="x1")
    held = X[:, 2].mean()
    rows = [[x1, x2, held] for x2, x1 in plot.line("boundary")]

    cut = model.info["threshold"]["value"] if task == "novelty" else 0
    scores = predict(model, rows, "scores")["scores"]
    assert scores == pytest.approx([cut] * len(rows), abs=0.01)
    assert "A slice of" in plot.words
    assert f"x3 = {held:.4g}." in plot.words
    vectors = vectors_of(model)
    for position in {vector["position"] for vector in vectors}:
        own = [vector["x"]["x2"] for vector in vectors if vector["position"] == position]
        assert sorted(plot.marks(position)[:, 0]) == near(sorted(own))


def test_many_classes_are_drawn_together_or_a_pair_at_a_time():
    dataset = {"X": [[0, 0], [4, 0], [8, 1], [9, 3]], "y": ["a", "b", "c", "c"]}
    model = train(dataset, params=HARD)
    assert plotted(model).line("region-0")[:, 0].max() == near(2)

    pair = plotted(model, boundary=2)
    assert pair.line("boundary") @ [4, 1] == near(24.5)
    assert pair.marks("on_margin") == near([[4, 0], [8, 1]])
    assert "c against b" in pair.words
    assert "Shows 3 training rows" in pair.words
    assert "on margin: 3" in plotted(model, kind="margins").texts


def test_the_histogram_agrees_with_the_support_vectors_and_evaluate():
    dataset = read("libsvm/heart_scale")
    model = train(dataset, params={"kernel": "rbf"})
    plot = plotted(model)

    assert f"mean {evaluate(model, dataset)['metrics']['hinge_loss']:.4g}" in plot.texts
    for position in ("on_margin", "inside_margin", "misclassified"):
        count = len(vectors_of(model, position=position))
        assert f"{position.replace('_', ' ')}: {count}" in plot.texts


def test_a_regression_has_its_tube_in_the_targets_units():
    y = SIGNAL * 50 + 700
    job = {"dataset": {"X": X.tolist(), "y": y.tolist()}, "task": "regression"}
    model = train(**job, params={"epsilon": 0.3})
    plot = plotted(model)
    actual, predicted = plot.marks("on_tube").T
    assert np.abs(actual - predicted) == pytest.approx([0.3 * y.std()] * len(actual), rel=0.01)
    assert f"tube, ±{0.3 * y.std():.4g}" in plot.texts
    assert "ε-insensitive loss" in plotted(model, kind="margins").texts
    assert "predicted y" in plotted(model, kind="regions").texts

    model = train(**job, columns=["x2"])
    x, drawn = plotted(model).line("curve").T
    assert drawn == near(predict(model, x[:, None].tolist())["predictions"])


def test_only_rows_that_were_trained_on_are_drawn():
    table = b"a,b,w,y\n0,0,1,p\n5,5,0,p\n2,2,1,q\n7,1,1,\n8,1,1,r\n3,3,1,q\n"
    params = HARD | {"class_weight": {"r": 0}}
    plot = plotted(train(read(table), weight="w", params=params))
    assert plot.marks("on_margin") == near([[0, 0], [2, 2]])
    assert plot.marks("other") == near([[3, 3]])


def test_a_sample_of_many_rows_keeps_their_few_support_vectors():
    rows = np.random.default_rng(0).random((4000, 2))
    rows[:2000] += 2
    model = train({"X": rows.tolist(), "y": [0] * 2000 + [1] * 2000}, params=HARD)
    plot = plotted(model)
    assert "a sample of 1,500 of the 4,000 training rows" in plot.words
    assert len(plot.marks("on_margin")) == model.info["n_support"]
    assert len(plot.marks("other")) <= 1500


def test_markup_and_control_characters_stay_text():
    script, formula, broken = "<script>alert(1)</script>", r"_$\frac$ & $x$", "a\x01\ufffe]]>語"
    rows = [{script: k, broken: [formula, script][k % 2]} for k in range(6)]
    model = train({"X": rows, "y": [formula] * 3 + ["</text><a/>"] * 3})
    plot = plotted(model)

    assert {script, formula, "</text><a/>", r"a\x01\ufffe]]>語"} <= set(plot.texts)
    assert not plot.root.findall(".//{*}script") + plot.root.findall(".//{*}a")
    assert f"= {script}" in plotted(model, x=script).words


@pytest.mark.parametrize(
    ("rows", "job"),
    [
        ([[1, 1], [1, 1]], {"params": {"kernel": "linear"}}),
        ([[1e15, 1e-30], [1e15 + 1, 0]], {}),
        ([["0001-01-01", 0], ["9999-12-31", 1]], {}),
        ([[2, 1], [1, 2]], {"params": {"kernel": "precomputed"}}),
        ([[0], [1]], {"task": "regression", "params": {"epsilon": 9}}),
        ([[0], [1]], {"task": "novelty"}),
    ],
    ids=["no-margin", "extremes", "dates", "precomputed", "no-support", "one-column"],
)
def test_degenerate_models_are_drawn(rows, job):
    assert "Shows 2 training rows." in plotted(train({"X": rows, "y": [0, 1]}, **job)).texts


def test_the_held_out_curves_have_the_areas_that_validation_reports():
    rows = {"X": X.tolist(), "y": (SIGNAL + X[::-1, 0] > 0).tolist()}
    model = train(rows, params={"probability": True}, validation={})
    found = model.info["validation"]["metrics"]

    alarms, recall = plotted(model, kind="roc").line("curve").T
    assert np.trapezoid(recall, alarms) == pytest.approx(found["roc_auc"], abs=1e-3)
    recall, precision = plotted(model, kind="precision_recall").line("curve").T
    assert np.trapezoid(precision, recall) == pytest.approx(found["average_precision"], abs=1e-3)
    claimed, seen = plotted(model, kind="calibration").marks("curve").T
    assert seen.mean() == pytest.approx(np.mean(rows["y"]), abs=1e-3)
    assert (np.diff(claimed) > 0).all()
    assert "roc" in refusal(plotted, model, kind="residuals", slug="cannot-plot")


def test_residuals_are_those_of_the_held_out_rows():
    rows = {"X": X.tolist(), "y": SIGNAL.tolist()}
    model = train(rows, task="regression", validation={})
    residuals = plotted(model, kind="residuals").marks("residuals")[:, 1]
    assert np.abs(residuals).mean() == pytest.approx(
        model.info["validation"]["metrics"]["mae"], abs=1e-3
    )
    unvalidated = train(rows, task="regression", validation=False)
    refusal(plotted, unvalidated, kind="residuals", slug="not-validated")
