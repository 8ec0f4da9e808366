import re
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import numpy as np
import pytest

from tests.service import THREE_POINTS, problem

pytestmark = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)

HARD = {"kernel": "linear", "margin": "hard"}
X = np.random.default_rng(0).normal(size=(40, 3)) * [1, 10, 100] + [0, 50, 1000]
SIGNAL = X[:, 0] + (X[:, 1] - 50) / 10


class Plot:
    """An SVG, read back in the units of its axes' own tick labels."""

    def __init__(self, api, model, **query):
        self.reply = api.get(f"{model}/plot.svg", params=query)
        assert self.reply.status_code == 200, self.reply.text
        self.root = ElementTree.fromstring(self.reply.content)
        self.texts = [text.text for text in self.root.findall(".//{*}text")]
        self.words = " ".join(" ".join(self.texts).split())

    def _all(self, prefix, tag):
        groups = self.root.findall(".//{*}g[@id]")
        own = [group for group in groups if group.get("id").startswith(prefix)]
        return [each for group in own for each in group.findall(f".//{{*}}{tag}")]

    def _in_units(self, points):
        points = np.array(points, float).reshape(-1, 2)
        for k, name in enumerate("xy"):
            places = [float(mark.get(name)) for mark in self._all(f"{name}tick", "use")]
            values = [float(t.text.replace("−", "-")) for t in self._all(f"{name}tick", "text")]
            points[:, k] = np.polyval(np.polyfit(places, values, 1), points[:, k])
        return points

    def marks(self, role):
        return self._in_units([[use.get("x"), use.get("y")] for use in self._all(role, "use")])

    def line(self, name):
        paths = " ".join(path.get("d") for path in self._all(name, "path"))
        assert paths
        return self._in_units(re.findall(r"-?[0-9.]+", paths))


def near(expected):
    return pytest.approx(np.array(expected)[()], rel=1e-4, abs=1e-3)


def test_three_points_are_drawn_as_on_paper_and_outlive_their_dataset(api):
    dataset = api.ok("POST", "/v1/datasets", json=THREE_POINTS)["id"]
    model = api.train(dataset, params=HARD)
    plot = Plot(api, model)

    assert plot.reply.headers["content-type"] == "image/svg+xml"
    assert "default-src 'none'" in plot.reply.headers["content-security-policy"]
    for name, level in {"margin-0": 2, "boundary": 4, "margin-1": 6}.items():
        assert plot.line(name).sum(axis=1) == near(level)
    assert plot.marks("on_margin") == near([[1, 1], [3, 3]])
    assert plot.marks("other") == near([[4, 3]])

    api.ok("DELETE", f"/v1/datasets/{dataset}")
    plot = Plot(api, model)
    assert (len(plot.marks("on_margin")), len(plot.marks("other"))) == (2, 0)
    assert "Shows 2 support vectors. The other rows are missing" in plot.words


@pytest.mark.parametrize("task", ["classification", "novelty"])
def test_a_slice_is_in_the_users_units_at_the_values_that_it_states(api, task):
    model = api.train({"X": X.tolist(), "y": (SIGNAL > 0).tolist()}, task=task)
    plot = Plot(api, model, x="x2", y="x1")
    held = X[:, 2].mean()
    rows = [[x1, x2, held] for x2, x1 in plot.line("boundary")]

    cut = api.read(model)["threshold"]["value"] if task == "novelty" else 0
    scores = api.predict(model, rows, "scores")["scores"]
    assert scores == pytest.approx([cut] * len(rows), abs=0.01)
    assert "A slice of" in plot.words
    assert f"x3 = {held:.4g}." in plot.words
    vectors = api.read(f"{model}/support-vectors")["items"]
    for position in {vector["position"] for vector in vectors}:
        own = [vector["x"]["x2"] for vector in vectors if vector["position"] == position]
        assert sorted(plot.marks(position)[:, 0]) == near(sorted(own))


def test_many_classes_are_drawn_together_or_a_pair_at_a_time(api):
    dataset = {"X": [[0, 0], [4, 0], [8, 1], [9, 3]], "y": ["a", "b", "c", "c"]}
    model = api.train(dataset, params=HARD)
    assert Plot(api, model).line("region-0")[:, 0].max() == near(2)

    pair = Plot(api, model, boundary=2)
    assert pair.line("boundary") @ [4, 1] == near(24.5)
    assert pair.marks("on_margin") == near([[4, 0], [8, 1]])
    assert "c against b" in pair.words
    assert "Shows 3 training rows" in pair.words
    assert "on margin: 3" in Plot(api, model, kind="margins").texts


def test_the_histogram_agrees_with_the_support_vectors_and_evaluate(api):
    dataset = api.upload("libsvm/heart_scale")["id"]
    model = api.train(dataset)
    plot = Plot(api, model)

    assert f"mean {api.evaluate(model, dataset)['metrics']['hinge_loss']:.4g}" in plot.texts
    for position in ("on_margin", "inside_margin", "misclassified"):
        count = api.read(f"{model}/support-vectors", position=position)["total"]
        assert f"{position.replace('_', ' ')}: {count}" in plot.texts


def test_a_regression_has_its_tube_in_the_targets_units(api):
    y = SIGNAL * 50 + 700
    job = {"dataset": {"X": X.tolist(), "y": y.tolist()}, "task": "regression"}
    model = api.train(**job, params={"epsilon": 0.3})
    plot = Plot(api, model)
    actual, predicted = plot.marks("on_tube").T
    assert np.abs(actual - predicted) == pytest.approx([0.3 * y.std()] * len(actual), rel=0.01)
    assert f"tube, ±{0.3 * y.std():.4g}" in plot.texts
    assert "ε-insensitive loss" in Plot(api, model, kind="margins").texts
    assert "predicted y" in Plot(api, model, kind="regions").texts

    model = api.train(**job, columns=["x2"])
    x, drawn = Plot(api, model).line("curve").T
    assert drawn == near(api.predict(model, x[:, None].tolist())["predictions"])


def test_only_rows_that_were_trained_on_are_drawn(api):
    table = b"a,b,w,y\n0,0,1,p\n5,5,0,p\n2,2,1,q\n7,1,1,\n8,1,1,r\n3,3,1,q\n"
    params = HARD | {"class_weight": {"r": 0}}
    plot = Plot(api, api.train(api.upload(table)["id"], weight="w", params=params))
    assert plot.marks("on_margin") == near([[0, 0], [2, 2]])
    assert plot.marks("other") == near([[3, 3]])


def test_a_sample_of_many_rows_keeps_their_few_support_vectors(api):
    rows = np.random.default_rng(0).random((4000, 2))
    rows[:2000] += 2
    model = api.train({"X": rows.tolist(), "y": [0] * 2000 + [1] * 2000}, params=HARD)
    plot = Plot(api, model)
    assert "a sample of 1,500 of the 4,000 training rows" in plot.words
    assert len(plot.marks("on_margin")) == api.read(model)["n_support"]
    assert len(plot.marks("other")) <= 1500


def test_markup_and_control_characters_stay_text(api):
    script, formula, broken = "<script>alert(1)</script>", r"_$\frac$ & $x$", "a\x01\ufffe]]>語"
    rows = [{script: k, broken: [formula, script][k % 2]} for k in range(6)]
    model = api.train({"X": rows, "y": [formula] * 3 + ["</text><a/>"] * 3})
    plot = Plot(api, model)

    assert {script, formula, "</text><a/>", r"a\x01\ufffe]]>語"} <= set(plot.texts)
    assert not plot.root.findall(".//{*}script") + plot.root.findall(".//{*}a")
    assert f"= {script}" in Plot(api, model, x=script).words


def test_plots_at_the_same_time_are_the_same_bytes(api):
    model = api.train(params=HARD)
    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(lambda _: Plot(api, model).reply.content, range(3)))) == 1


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
def test_degenerate_models_are_drawn(api, rows, job):
    assert "Shows 2 training rows." in Plot(api, api.train({"X": rows, "y": [0, 1]}, **job)).texts


def test_what_cannot_be_drawn_is_refused_with_the_cure(api):
    path = f"{api.train(params=HARD)}/plot.svg"
    for query, words in {
        "x=x9": "'x1', 'x2'",
        "x=x1&y=x1": "same column",
        "boundary=1": "the last is 0",
        "kind=predicted": "for regression",
        "kind=margins&x=x1": "takes no `x`",
        "colour=red": "no such field",
    }.items():
        assert words in problem(api.get(f"{path}?{query}"), 422)


def test_the_held_out_curves_have_the_areas_that_validation_reports(api):
    rows = {"X": X.tolist(), "y": (SIGNAL + X[::-1, 0] > 0).tolist()}
    model = api.train(rows, params={"probability": True}, validation={})
    found = api.read(model)["validation"]["metrics"]

    alarms, recall = Plot(api, model, kind="roc").line("curve").T
    assert np.trapezoid(recall, alarms) == pytest.approx(found["roc_auc"], abs=1e-3)
    recall, precision = Plot(api, model, kind="precision_recall").line("curve").T
    assert np.trapezoid(precision, recall) == pytest.approx(found["average_precision"], abs=1e-3)
    claimed, seen = Plot(api, model, kind="calibration").marks("curve").T
    assert seen.mean() == pytest.approx(np.mean(rows["y"]), abs=1e-3)
    assert (np.diff(claimed) > 0).all()
    assert "roc" in problem(api.get(f"{model}/plot.svg?kind=residuals"), 422, "cannot-plot")


def test_residuals_are_those_of_the_held_out_rows(api):
    rows = {"X": X.tolist(), "y": SIGNAL.tolist()}
    model = api.train(rows, task="regression", validation={})
    residuals = Plot(api, model, kind="residuals").marks("residuals")[:, 1]
    assert np.abs(residuals).mean() == pytest.approx(
        api.read(model)["validation"]["metrics"]["mae"], abs=1e-3
    )
    unvalidated = api.train(rows, task="regression", validation=False)
    problem(api.get(f"{unvalidated}/plot.svg?kind=residuals"), 422, "not-validated")
