import uuid

import pytest

from app.db.engine import connect
from app.models.cache import ModelCache
from tests.service import problem

LINEAR = {"scaling": "none", "params": {"kernel": "linear"}}


def labelled(low, high):
    return {"X": [[0], [2]], "y": [low, high]}


def test_versions_count_up_and_no_number_is_used_again(api):
    name = uuid.uuid4().hex
    model = f"/v1/models/{name}"
    api.train(labelled("a", "b"), model=name)
    assert api.predict(model, [[2]]) == {"model": f"{name}@1", "predictions": ["b"], "warnings": []}
    api.train(labelled("c", "d"), model=name)
    assert api.predict(model, [[2]])["predictions"] == ["d"]
    assert api.predict(f"{model}@1", [[2]])["predictions"] == ["b"]

    api.ok("DELETE", f"{model}@2")
    assert api.predict(f"{model}@latest", [[2]])["model"] == f"{name}@1"
    problem(api.post(f"{model}@2/predict", json={"X": [[2]]}), 404, "model-not-found")
    assert api.train(model=name) == f"{model}@3"
    assert [each["version"] for each in api.read(f"{model}/versions")["items"]] == [3, 1]


def test_an_alias_promotes_and_rolls_back_and_protects_its_version(api):
    name = uuid.uuid4().hex
    model = f"/v1/models/{name}"
    for _ in range(2):
        api.train(labelled(0, 1), model=name)
    for version in (2, 1):
        api.ok("PUT", f"{model}/aliases/champion", json={"version": version})
        assert api.predict(f"{model}@champion", [[1]])["model"] == f"{name}@{version}"

    assert api.read(f"{model}@1")["aliases"] == ["champion"]
    assert "champion" in problem(api.delete(f"{model}@1"), 409)
    for reserved in ("latest", "007"):
        problem(api.put(f"{model}/aliases/{reserved}", json={"version": 1}), 422, "reserved-alias")
    problem(api.put(f"{model}/aliases/next", json={"version": 9}), 404)
    api.ok("DELETE", f"{model}/aliases/champion")
    problem(api.post(f"{model}@champion/predict", json={"X": [[1]]}), 404)


@pytest.mark.parametrize("labels", [(1, 2), ("007", "1"), (False, True), (0.5, 1.5)], ids=str)
def test_labels_come_back_as_they_were_sent(api, labels):
    predictions = api.predict(api.train(labelled(*labels), **LINEAR), [[0], [2]])["predictions"]
    assert [(type(label), label) for label in predictions] == [
        (type(label), label) for label in labels
    ]


def test_support_vectors_are_filtered_sorted_and_measured(api):
    dataset = {"X": [[2], [1], [0], [-1], [-2], [-1], [0], [1]], "y": [1, 1, 1, 1, -1, -1, -1, -1]}
    path = f"{api.train(dataset, **LINEAR)}/support-vectors"

    worst = api.read(path, sort="slack", label="1", limit=1)
    assert worst["total"] == 4
    assert worst["items"][0] == {
        "row": 3,
        "boundary": 0,
        "cell": None,
        "label": 1,
        "alpha": 1,
        "slack": pytest.approx(1.5),
        "slack_distance": pytest.approx(3),
        "functional_margin": pytest.approx(-0.5),
        "geometric_margin": pytest.approx(-1),
        "position": "misclassified",
        "x": {"x1": -1},
    }
    assert [vector["row"] for vector in api.read(path, position="on_margin")["items"]] == [0, 4]
    assert "not a class" in problem(api.get(path, params={"label": "2"}), 422)


def test_many_classes_have_a_boundary_for_each_pair_with_the_later_positive(api):
    model = api.train({"X": [[0], [4], [8]], "y": ["c", "a", "b"]}, **LINEAR)
    boundaries = api.read(f"{model}/boundaries")["items"]
    pairs = [(each["negative"], each["positive"], each["weights"]) for each in boundaries]

    assert pairs == [
        ("a", "b", pytest.approx([0.5])),
        ("a", "c", pytest.approx([-0.5])),
        ("b", "c", pytest.approx([-0.25])),
    ]
    total = sum(each["certificate"]["dual"] for each in boundaries)
    assert api.read(model)["certificate"]["dual"] == pytest.approx(total)


def test_a_margin_with_no_width_is_null(api):
    model = api.train({"X": [[1], [1]], "y": [-1, 1]}, **LINEAR)
    assert api.read(f"{model}/boundaries")["items"][0]["margin_width"] is None


def test_regression_has_a_tube_and_signed_alphas(api):
    dataset = {"X": [[0], [1], [2], [3], [4]], "y": [0, 1, 9, 3, 4]}
    model = api.train(
        dataset, task="regression", scaling="none", params={"kernel": "linear", "C": 5}
    )
    outlier = api.read(f"{model}/support-vectors", sort="slack")["items"][0]

    assert (outlier["row"], outlier["label"], outlier["alpha"], outlier["position"]) == (
        2,
        9,
        5,
        "outside_tube",
    )
    assert outlier["slack"] == pytest.approx(9 - api.predict(model, [[2]])["predictions"][0] - 0.1)


def test_the_cache_stays_within_its_bytes(api, service):
    references = [api.run()["model"] for _ in range(3)]
    database = connect(service.database_url)
    cache = ModelCache(database, int(2.5 * ModelCache(database, 1).get(references[0]).bytes))
    for reference in (*references[:2], references[0], references[2]):
        cache.get(reference)
    database.dispose()
    assert [cache.peek(reference) is not None for reference in references] == [True, False, True]
