"""The learned distance, and all that must work on a model that has one."""

import itertools

import numpy as np
import onnxruntime
import pandas as pd
import pytest

import widemargin
from solver import Data, Settings
from solver.distance.columns import LearnedColumns
from solver.inputs import fit_inputs
from solver.scaling import ColumnStatistics, Scaler
from tests.library import calls
from tests.library.insight.views import plotted


def learn(data):
    settings = Settings(task="regression", scaling="learned", learns_C=True)
    scaler, settings = fit_inputs(ColumnStatistics(data), settings)
    return scaler.curves, settings.C


def customers(count, seed=0):
    """Only a narrow band of `bill`, and one plan, matter. The other columns are noise."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({name: random.normal(size=count) for name in ("bill", "a", "b", "c")})
    frame["plan"] = random.choice(["basic", "plus", "pro"], count)
    frame.loc[random.random(count) < 0.1, "c"] = np.nan
    frame["left"] = (frame["bill"].abs() < 0.3) ^ (frame["plan"] == "pro")
    return frame


@pytest.fixture(scope="module")
def model():
    return calls.train(widemargin.read(customers(800)), target="left")


def test_it_finds_the_columns_that_matter_and_beats_the_plain_svm(model):
    fresh, info = customers(2000, seed=1), model.info
    plain = calls.train(widemargin.read(customers(800)), target="left", params={"kernel": "rbf"})
    accuracy, before = (each.evaluate(fresh)["accuracy"] for each in (model, plain))

    assert (info["scaling"], info["certificate"]["status"]) == ("learned", "optimal")
    assert {*[*info["distance"]][:2]} == {"bill", "plan"}
    assert sum(info["distance"].values()) == pytest.approx(1, abs=1e-4)
    assert accuracy > max(0.97, before + 0.05)
    assert info["validation"]["interval"][0] <= accuracy + 0.01
    assert model.evaluate(fresh)["log_loss"] < 0.1


def test_its_settings_give_the_same_model_again(model):
    again = {name: model.info[name] for name in ("params", "scaling", "target")}
    same, rows = calls.train(widemargin.read(customers(800)), **again), customers(20, 2)
    assert [*same.scores(rows)] == pytest.approx([*model.scores(rows)], abs=1e-9)


def test_validation_of_random_labels_is_at_chance_with_copies_too():
    rows = customers(400).assign(left=np.random.default_rng(1).random(400) < 0.5)
    model = calls.train(widemargin.read(pd.concat([rows] * 3)), target="left")
    assert model.info["validation"]["mean"] < 0.58


def test_rows_of_a_group_do_not_teach_it_to_tell_groups_apart():
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(150), 6)
    signal, badge, own = (random.normal(size=150)[groups] for _ in range(3))
    X = np.column_stack([signal + random.normal(0, 0.5, 900), badge])

    def badge_share(given):
        curves = learn(Data(X, signal + own, groups=given))[0]
        sizes = [np.ptp(curves.of(j)[1]) for j in range(2)]
        return sizes[1] / sum(sizes)

    assert badge_share(groups) < 0.5 < badge_share(None)


def test_weights_say_which_rows_it_learns_from_and_their_unit_does_not_matter():
    X = np.random.default_rng(0).normal(size=(1000, 2))
    first = np.arange(1000) < 500
    y = np.where(first, X[:, 0], X[:, 1])
    (light, C), (heavy, less) = (
        learn(Data(X, y, np.where(first, 100.0, 1) * k)) for k in (1, 1024)
    )
    assert np.ptp(light.of(0)[1]) > 3 * np.ptp(light.of(1)[1])
    assert (heavy.heights, 1024 * less) == (pytest.approx(light.heights), pytest.approx(C))


def test_embeddings_get_the_plain_kernel_and_many_classes_calibrated_probabilities():
    random = np.random.default_rng(0)
    y = random.integers(12, size=2400)
    X = (random.normal(size=(12, 16))[y] + random.normal(0, 1.4, (2400, 16))) @ random.normal(
        size=(16, 64)
    )
    model = calls.train(widemargin.read(X[:900], y[:900]), task="classification", validation=False)
    plain = calls.train(widemargin.read(X[:900], y[:900]), params={"kernel": "rbf"})
    found, before = (np.mean(each.predict(X[900:]) == y[900:]) for each in (model, plain))
    assert (model.info["params"]["kernel"], found > before - 0.02) == ("rbf", True)
    assert np.max([*model.probabilities(X[900:]).values()], axis=0).mean() == pytest.approx(
        found, abs=0.05
    )


def test_the_stored_map_has_the_distance_that_was_learned_and_the_gradient_is_its_own():
    random = np.random.default_rng(0)
    X = np.column_stack([random.normal(size=(60, 2)), np.ones(60), np.eye(3)[np.arange(60) % 3]])
    columns, rows = LearnedColumns(X, np.array([-1, -1, -1, 3, 3, 3])), np.arange(60)
    weights = columns.first_weights * random.uniform(0.5, 2, len(columns.first_weights))
    Z = Scaler(np.zeros(6), *columns.as_map(weights)).apply(X)
    mapped, G = columns.mapped(weights, rows), random.normal(size=(60, 60)).astype(np.float32)
    assert mapped.distances() == pytest.approx(np.abs(Z[:, None] - Z).sum(axis=2), abs=1e-4)

    units = [columns.mapped(unit, rows).distances() for unit in np.eye(len(weights))]
    slopes = [((G + G.T) * each).sum() for each in units]  # it is linear in the weights
    assert columns.gradient(mapped, G + G.T) == pytest.approx(slopes, abs=0.01)


def test_reasons_are_the_shapley_values_against_the_training_rows():
    random = np.random.default_rng(0)
    rows = pd.DataFrame(
        {
            "a": random.choice([1, 2, 5, 9], 400),
            "k": random.choice([*"xyz"], 400, p=[0.6, 0.3, 0.1]),
        }
    )
    rows["y"] = np.sqrt(rows["a"]) * (1 + (rows["k"] == "y")) + random.normal(0, 0.1, 400)
    model = calls.train(widemargin.read(rows), target="y", columns=["a", "k"], task="regression")
    shares = {name: rows[name].value_counts(normalize=True) for name in "ak"}

    def mean(**fixed):
        lists = [[(fixed[n], 1)] if n in fixed else [*shares[n].items()] for n in "ak"]
        return sum(
            p * q * model.scores([{"a": a, "k": k}])[0]
            for (a, p), (k, q) in itertools.product(*lists)
        )

    why = model.explain([{"a": 9, "k": "y"}])
    of_a = (mean(a=9) - mean() + mean(a=9, k="y") - mean(k="y")) / 2
    assert model.info["scaling"] == "learned"
    assert [why.base[0], why.values["a"][0]] == pytest.approx([mean(), of_a], abs=1e-6)


def test_it_travels_in_native_and_onnx_files(model):
    rows = customers(50, seed=3).drop(columns="left").assign(a=lambda each: 10 * each["a"])
    scores = [*model.scores(rows)]
    assert [*calls.load(calls.export(model)).scores(rows)] == scores
    session = onnxruntime.InferenceSession(calls.export(model, "onnx", input_type="float64"))
    inputs = {each.name: rows[[each.name]].to_numpy() for each in session.get_inputs()}
    assert np.ravel(session.run(["scores"], inputs)[0]) == pytest.approx(scores, abs=1e-6)
    assert "laplacian" in calls.refusal(calls.export, model, "libsvm")


def test_a_plot_shows_each_columns_curve(model):
    drawn = plotted(model, kind="distance").root
    ids = [each.get("id") for each in drawn.iter()]
    assert "Two rows are as far apart" in "".join(drawn.itertext())
    assert (ids.count("curve"), ids.count("bar")) == (4, 3)
    assert "no learned distance" in calls.refusal(plotted, calls.train(), kind="distance")


def test_many_rows_go_to_cells_cut_in_the_learned_distance():
    model = calls.train(widemargin.read(customers(21_000)), target="left", validation=False)
    assert (model.info["cells"] > 1, model.info["certificate"]["status"]) == (True, "optimal")
    assert model.evaluate(customers(2000, seed=1))["accuracy"] > 0.99
