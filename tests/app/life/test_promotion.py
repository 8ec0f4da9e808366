import uuid

import numpy as np
import pytest

from tests.service import codes, problem


def rings(count, seed):
    X = np.random.default_rng(seed).normal(size=(count, 2)).round(3)
    return {"X": X.tolist(), "y": np.where(np.hypot(*X.T) > 1.2, "out", "in").tolist()}


@pytest.fixture
def name(api):
    """Version 1 cannot learn rings, and versions 2 and 3 can, equally well."""
    name = uuid.uuid4().hex
    for params in ({"kernel": "linear"}, {"C": 10}, {"C": 10.1}):
        api.train(rings(200, 0), model=name, params=params)
    return name


def compare(api, models, dataset, **more):
    return api.post("/v1/comparisons", json={"models": models, "dataset": dataset, **more})


def test_the_interval_is_that_of_the_paired_differences(api, name):
    fresh, pair = rings(2000, 1), [f"{name}@1", f"{name}@2"]
    found = compare(api, pair, fresh).json()
    a, b = (
        np.equal(api.predict(f"/v1/models/{each}", fresh["X"])["predictions"], fresh["y"])
        for each in pair
    )
    assert (found["metric"], found["better"]) == ("accuracy", pair[1])
    assert found["scores"] == pytest.approx([a.mean(), b.mean()])
    assert np.mean(found["interval"]) == pytest.approx(found["difference"]) == b.mean() - a.mean()
    textbook = 2 * 1.96 * (1.0 * b - a).std() / np.sqrt(2000)
    assert np.ptp(found["interval"]) == pytest.approx(textbook, rel=0.2)

    assert compare(api, pair[::-1], fresh).json()["better"] == pair[1]
    own = compare(api, pair, rings(200, 0)).json()
    assert (own["training_score"], own["better"], codes(own)) == (True, None, ["training-rows"])
    assert "'roc_auc'" in problem(compare(api, pair, fresh, metric="rmse"), 422, "invalid-metric")
    rows = [{"x1": a, "x2": b, "who": k} for k, (a, b) in enumerate(fresh["X"][:100])]
    copied = compare(api, pair, {"X": rows * 9, "y": fresh["y"][:100] * 9}).json()
    assert (copied["n_rows"], copied["n_copies"]) == (100, 800)
    visits = [row | {"x1": row["x1"] + k / 10**4} for k in range(9) for row in rows]
    visits = {"X": visits, "y": fresh["y"][:100] * 9}
    alone, grouped = (compare(api, pair, visits, group=each).json() for each in (None, "who"))
    assert np.ptp(grouped["interval"]) > 2 * np.ptp(alone["interval"])


def test_a_lower_error_is_better_and_tasks_are_not_mixed(local):
    line = {"X": [[x] for x in range(40)], "y": [2 * x for x in range(40)]}
    good, poor = (
        local.run(line, task="regression", params={"kernel": "linear", "C": C})["model"]
        for C in (10, 1e-3)
    )
    between = {"X": [[x + 0.5] for x in range(39)], "y": [2 * x + 1 for x in range(39)]}
    found = compare(local, [poor, good], between, metric="rmse").json()
    assert (found["better"], found["difference"] < 0) == (good, True)
    problem(compare(local, [good, local.run()["model"]], line), 422, "incomparable-models")


def test_an_alias_moves_only_for_a_better_model_and_its_history_says_why(api, name):
    alias = f"/v1/models/{name}/aliases/champion"
    fresh = api.ok("POST", "/v1/datasets", json=rings(500, 1))["id"]

    def promote(version, dataset=fresh):
        return api.put(alias, json={"version": version, "if_better_on": dataset})

    problem(api.get(f"{alias}/history"), 404, "alias-not-found")
    problem(promote(1, "nothing"), 404, "dataset-not-found")
    assert promote(1).json()["comparison"] is None
    won = promote(2).json()["comparison"]
    assert promote(2).is_success  # a retry
    assert "not clearly better" in problem(refused := promote(3), 409, "not-better")
    assert refused.json()["comparison"]["interval"][0] < 0
    assert "worse" in problem(promote(1), 409, "not-better")
    assert api.read(f"/v1/models/{name}@champion")["version"] == 2

    api.ok("PUT", alias, json={"version": 1})
    api.ok("DELETE", alias)
    moves = api.read(f"{alias}/history")["items"]
    assert [(each["previous"], each["version"], each["comparison"]) for each in moves] == [
        (1, None, None),
        (2, 1, None),
        (1, 2, won | {"warnings": []}),
        (None, 1, None),
    ]
    assert won["dataset"] == fresh


def test_an_alias_is_left_alone_unless_the_expected_version_holds_it(api, name):
    alias = f"/v1/models/{name}/aliases/champion"
    for version, holder in [(1, 0), (2, 1), (2, 1)]:  # the last is a retry
        api.ok("PUT", alias, json={"version": version, "if_held_by": holder})
    for stale in (0, 1):
        reply = api.put(alias, json={"version": 3, "if_held_by": stale})
        assert "is now version 2" in problem(reply, 409, "alias-moved")
    problem(api.delete(alias, params={"if_held_by": 1}), 409, "alias-moved")
    (listed,) = [each for each in api.read("/v1/models")["items"] if each["name"] == name]
    assert (listed["version"], listed["all_aliases"]) == (3, {"champion": 2})
    api.ok("DELETE", alias, params={"if_held_by": 2})


def test_clean_up_spares_the_newest_and_the_aliased_unless_told_otherwise(api, name):
    def clean(**asked):
        reply = api.ok("DELETE", f"/v1/models/{name}/versions", params=asked)
        return reply["deleted"], reply["kept"]

    api.ok("PUT", f"/v1/models/{name}/aliases/champion", json={"version": 1})
    problem(api.delete(f"/v1/models/{name}/versions"), 422)
    assert clean(keep=0, aliased=True, dry_run=True) == ([1, 2, 3], [])
    assert clean(keep=1) == ([2], [1, 3])
    assert api.predict(f"/v1/models/{name}@champion", [[0, 0]])["model"] == f"{name}@1"
    assert clean(keep=0, aliased=True) == ([1, 3], [])
    problem(api.post(f"/v1/models/{name}@champion/predict", json={"X": [[0, 0]]}), 404)
    assert api.run(model=name)["model"] == f"{name}@4"
