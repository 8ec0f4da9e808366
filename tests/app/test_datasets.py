import gzip

import pytest

from tests.service import THREE_POINTS, problem


def test_json_form_and_raw_uploads_give_the_same_rows(api):
    text = b"1 1:3 2:3\n1 1:4 2:3\n-1 1:1 2:1\n"
    replies = [
        api.post("/v1/datasets", json=THREE_POINTS),
        api.post("/v1/datasets", files={"file": ("points.gz", gzip.compress(text))}),
        api.post("/v1/datasets", content=b"x1;x2;y\n3;3;1\n4;3;1\n1;1;-1\n"),
    ]
    assert replies[1].json()["name"] == "points.gz"
    for reply in replies:
        assert reply.status_code == 201
        assert [column["name"] for column in reply.json()["columns"]] == ["x1", "x2", "y"]
        page = api.read(f"{reply.headers['location']}/rows", offset=2)
        assert page == {"items": [{"x1": 1, "x2": 1, "y": -1}], "total": 3}


def test_query_options_override_what_is_recognised(api):
    dataset = api.upload(b"a,b\n1,-\n2,3\n", types="a:category", missing="-", name="mine")
    assert [(c["type"], c["missing"]) for c in dataset["columns"]] == [
        ("category", 0),
        ("number", 1),
    ]
    assert api.read("/v1/datasets/mine")["id"] == dataset["id"]


@pytest.mark.parametrize(
    ("content", "place"),
    [
        (b'{"X": [[1, 2], [3]], "y": [0, 1]}', "Row 1"),
        (b'{"X": [[1, NaN], [3, 4]], "y": [0, 1]}', "NaN"),
        (b'{"X": [[1], [3]], "y": [0]}', "y"),
        (b'{"X": [[1], [3]], "labels": [0, 1]}', "labels"),
        (b"1 1:2\n-1 1:3\n1 1:x\n", "Line 3"),
        (b"a,b\n1,2\n3,4,5\n6,7\n", "Line 3"),
        (b"", "no rows"),
    ],
)
def test_bad_input_is_refused_with_its_place_and_nothing_is_stored(api, content, place):
    before = api.read("/v1/datasets", limit=0)["total"]
    assert place in problem(api.post("/v1/datasets", content=content), 422)
    assert api.read("/v1/datasets", limit=0)["total"] == before


def test_a_misspelt_option_or_form_field_is_refused(api):
    assert "delimeter" in problem(api.post("/v1/datasets?delimeter=;", content=b"1;2"), 422)
    assert "`file`" in problem(api.post("/v1/datasets", files={"data": b"1,2"}), 422)


def test_a_deleted_dataset_leaves_its_queued_job_and_its_model_whole(api):
    dataset = api.ok("POST", "/v1/datasets", json=THREE_POINTS)["id"]
    job = api.submit(dataset, params={"kernel": "linear", "margin": "hard"})
    api.ok("DELETE", f"/v1/datasets/{dataset}")

    problem(api.get(f"/v1/datasets/{dataset}"), 404, "dataset-not-found")
    vectors = api.read(f"/v1/models/{api.wait(job)['model']}/support-vectors")["items"]
    assert [vector["x"] for vector in vectors] == [{"x1": 3, "x2": 3}, {"x1": 1, "x2": 1}]


def test_a_list_caps_the_column_profiles_when_asked(local):
    dataset = local.upload(b"a,b,y\n3,3,1\n1,1,0\n")
    for query, count in (({}, 3), ({"max_columns": 2}, 2), ({"max_columns": 0}, 0)):
        listed = local.read("/v1/datasets", limit=1, **query)["items"]
        assert listed == [dataset | {"columns": dataset["columns"][:count]}]


def test_options_in_a_form_override_the_query_and_are_checked(api):
    def upload(options):
        files = {"file": ("rows.csv", b"a;b\n1;2\n3;4\n"), "options": ("options.json", options)}
        return api.post("/v1/datasets", files=files, params={"name": "query", "header": True})

    dataset = upload(b'{"name": "form", "types": ["a:category"]}').json()
    assert (dataset["name"], dataset["columns"][0]["type"]) == ("form", "category")
    assert dataset["options"] == {"header": True, "types": ["a:category"]}
    for wrong in (b"[1]", b'{"tpyes": []}', b'{"types": "a"}'):
        assert problem(upload(wrong), 422, "invalid-request").startswith("options")
    assert "JSON" in problem(upload(b"types=a:category"), 422)
