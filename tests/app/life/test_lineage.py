import hashlib
import uuid

import pytest

from tests.service import codes, problem, until

pytestmark = pytest.mark.usually_on("postgresql")

WEEK_1 = b"size,colour,kind\n1,red,ash\n2,red,ash\n8,green,oak\n9,green,oak\n"
WEEK_2 = b"Kind;Colour;Size\nash;blue;1,5\noak;;7,5\n"
BOTH = WEEK_1 + b"1.5,blue,ash\n7.5,,oak\n"
ROWS = [{"size": 4, "colour": "blue"}, {"size": 6, "colour": "red"}]


def test_a_list_of_datasets_gives_the_model_of_one_file_and_its_record_makes_it_again(api):
    ids = [api.upload(WEEK_1, name="week 1")["id"], api.upload(WEEK_2, decimal=",")["id"]]
    model = api.train(["week 1", ids[1]], target="kind", params={"C": 3})
    scores = api.predict(
        api.train(api.upload(BOTH)["id"], target="kind", params={"C": 3}), ROWS, "scores"
    )
    assert api.predict(model, ROWS, "scores")["scores"] == pytest.approx(scores["scores"])
    vectors = {each["row"]: each["x"] for each in api.read(f"{model}/support-vectors")["items"]}
    assert vectors[4] == {"size": 1.5, "colour": "blue"}

    origin = api.read(model)["origin"]
    assert origin["release"] == api.read("/openapi.json")["info"]["version"]
    assert api.read(f"/v1/jobs/{origin['job']}")["request"] == origin["request"]
    records = [(each["id"], each["n_rows"], each["sha256"]) for each in origin["datasets"]]
    digests = [hashlib.sha256(file).hexdigest() for file in (WEEK_1, WEEK_2)]
    assert records == list(zip(ids, [4, 2], digests, strict=True))
    assert origin["datasets"][1]["options"] == {"decimal": ","}
    again = api.train(**origin["request"])
    assert api.predict(again, ROWS, "scores")["scores"] == pytest.approx(scores["scores"])

    for each in ids:
        api.ok("DELETE", f"/v1/datasets/{each}")
    moved = api.ok("POST", "/v1/models/moved/versions", content=api.get(f"{model}/export").content)
    assert moved["origin"] == api.read(model)["origin"] == origin


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        (b"size,kind\n3,ash\n7,oak\n", "'colour' is not in"),
        (b"size,colour,kind\n3,1,ash\n7,2,oak\n", "'colour' holds words"),
    ],
)
def test_a_column_that_the_datasets_disagree_on_is_refused_unless_it_is_dropped(
    local, second, cause
):
    job = {"dataset": [local.upload(each)["id"] for each in (WEEK_1, second)], "target": "kind"}
    assert cause in problem(local.post("/v1/jobs", json=job), 422, "unusable-column")
    assert local.read(local.train(**job, drop=["colour"]))["n_rows"] == 6


def test_joining_warns_of_another_spelling_and_refuses_a_repeat_or_a_mix(local):
    first, loud = (local.upload(each)["id"] for each in (WEEK_1, WEEK_1.replace(b"red", b"RED")))
    assert "similar-values" in codes(local.run([first, loud], target="kind"))
    problem(local.post("/v1/jobs", json={"dataset": [first, first]}), 422, "repeated-dataset")
    narrow, wide = (local.upload(each)["id"] for each in (b"1 1:1\n2 1:5\n", b"1 3:1\n2 1:6\n"))
    problem(local.post("/v1/jobs", json={"dataset": [first, wide]}), 422, "datasets-differ")
    assert local.read(local.train([narrow, wide]))["n_features"] == 3


def test_one_datasets_marks_hold_for_all_and_a_category_is_one_in_any_format(local):
    rows = [{"size": size, "k": k, "kind": "ash"} for size, k in ((5, 1), (-999, 2))]
    typed = local.ok("POST", "/v1/datasets?types=k:category", json={"X": rows})["id"]
    file = b"size,k,kind\n1,1,oak\n-999,2,oak\n3,1,ash\n"
    text = local.upload(file, missing="-999", types="k:category")["id"]
    size, k = local.read(f"{local.train([text, typed], target='kind')}/inputs")["items"]
    assert (size["fill"], k["categories"]) == (pytest.approx(3), [1, 2])


def test_a_warm_started_version_is_made_again_without_its_start(local):
    start = local.train()
    origin = local.read(local.train(warm_start=start.split("/")[-1].removesuffix("@1")))["origin"]
    local.ok("DELETE", start)
    assert start.endswith(origin["warm_start"])
    assert local.run(**origin["request"])["status"] == "succeeded"


def test_a_dry_run_deletes_nothing_on_any_route(local):
    model, dataset = local.train(), f"/v1/datasets/{local.upload(WEEK_1)['id']}"
    alias = f"{local.train().removesuffix('@1')}/aliases/champion"
    local.ok("PUT", alias, json={"version": 1})
    for path in (model, dataset, alias):
        assert "/versions" in problem(local.delete(f"{path}?dry_run=true"), 422)
        local.ok("DELETE", path)


def test_lists_filter_by_tags(api):
    name = uuid.uuid4().hex
    tags = [{name: "a:b", "week": 1}, {name: "a:b", "week": 2, "höhe": True}, {"week": 2}]
    jobs = [api.run(model=name, tags=each)["id"] for each in tags]
    assert api.read(f"/v1/models/{name}@2")["tags"] == tags[1]

    def found(path, *wanted, field="version"):
        return [each[field] for each in api.read(path, tag=wanted)["items"]]

    assert found(f"/v1/models/{name}/versions", "week:2") == [3, 2]
    assert found(f"/v1/models/{name}/versions", "week:2", "höhe:true") == [2]
    assert found("/v1/models", f"{name}:a:b") == [2]
    assert found("/v1/models", f"{name}:A:B") == []
    assert found("/v1/jobs", name, field="id") == jobs[1::-1]
    assert "key" in problem(api.get("/v1/models", params={"tag": 'a"b'}), 422)


def test_the_training_rows_outlast_the_job_for_as_long_as_the_model_is_there(deployment):
    deployment.serve()
    api = deployment.client
    rows = {"X": [[0, 0], [1, 1], [2, 1], [5, 5], [6, 5], [9, 9]], "y": [0, 0, 0, 1, 1, 1]}
    model = api.train(rows, params={"kernel": "linear"})
    plot, origin = api.get(f"{model}/plot.svg").content, api.read(model)["origin"]
    assert b"Shows 6 training rows" in plot
    dataset = f"/v1/datasets/{origin['datasets'][0]['id']}"
    deployment.start("worker", job_history_days=1e-9)
    until(lambda: api.get(f"/v1/jobs/{origin['job']}").status_code == 404)
    assert api.get(f"{model}/plot.svg").content == plot
    assert api.read(dataset)["n_rows"] == 6

    api.ok("DELETE", model)
    api.ok("DELETE", f"/v1/datasets/{api.upload(WEEK_1)['id']}")  # any deletion sweeps
    assert api.get(dataset).status_code == 404
