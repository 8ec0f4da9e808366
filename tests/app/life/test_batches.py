import csv
import io

import numpy as np
import polars as pl
import pytest

from app.datasets import uses
from app.db.engine import connect
from app.db.tables import datasets
from tests.library.tables.samples import parquet
from tests.service import codes, problem, until

pytestmark = pytest.mark.usually_on("postgresql")


def customers(count, seed=0):
    random = np.random.default_rng(seed)
    spend, plan = random.normal(50, 10, count).round(2), random.choice(["basic", "plus"], count)
    left = np.where(spend + 8 * (plan == "plus") + random.normal(0, 3, count) > 54, "yes", "no")
    ids = [f"{k * 7919 % 1_000_003:07}" for k in range(count)]
    return pl.DataFrame({"id": ids, "spend": spend, "plan": plan, "left": left})


def as_file(frame):
    return frame.write_csv().encode()


def download(api, dataset, form="parquet"):
    reply = api.get(f"/v1/datasets/{dataset}/file", params={"format": form})
    assert reply.is_success, reply.text
    return pl.read_parquet(reply.content) if form == "parquet" else reply.text


def score(api, model, dataset, **asked):
    return api.wait(api.ok("POST", f"{model}/batches", json={"dataset": dataset, **asked}))


@pytest.fixture(scope="module")
def model(api):
    dataset = api.upload(as_file(customers(300)))["id"]
    return api.train(dataset, target="left", forget=["id"], params={"probability": True})


def test_a_batch_of_several_tasks_gives_what_predict_does_with_its_ids_in_order(api, model):
    frame = customers(510_000, seed=1).drop("left")
    dataset = api.upload(as_file(frame))["id"]
    job = score(api, model, dataset, keep=["id"], include=["row", "probabilities"], name="scores")
    assert (job["status"], job["kind"]) == ("succeeded", "batch")
    assert job["progress"]["rows_done"] == job["progress"]["rows"] == 510_000
    assert job["id"] in [each["id"] for each in api.read("/v1/jobs", kind="batch")["items"]]
    assert api.read("/v1/datasets/scores")["id"] == job["output"]

    output = download(api, job["output"])
    assert output.columns == ["row", "id", "prediction", "probability_no", "probability_yes"]
    assert output["id"].equals(frame["id"])
    assert output["row"].to_list() == list(range(510_000))
    direct = api.predict(model, frame[::997].to_dicts(), "probabilities")
    assert output["prediction"][::997].to_list() == direct["predictions"]
    assert np.allclose(output[::997, 3:].to_numpy(), direct["probabilities"], atol=1e-9)
    as_text = download(api, job["output"], "csv").encode()
    assert pl.read_csv(as_text, schema=output.schema).equals(output)
    page = api.read(f"/v1/datasets/{job['output']}/rows", offset=300_000, limit=2000)
    assert page["items"] == output[300_000:302_000].to_dicts()


def test_a_row_that_cannot_be_read_fails_the_batch_or_is_reported_in_its_place(api, model):
    dataset = api.upload(b"id,spend,plan\na,20,basic\nb,forty,plus\nc,80,plus\nd,,plus\n")["id"]
    failed = score(api, model, dataset)
    assert failed["status"] == "failed"
    assert "Row 1, column 'spend'" in failed["error"]["detail"]
    assert "bad_rows" in failed["error"]["detail"]

    job = score(api, model, dataset, bad_rows="report", keep=["id"], include=["scores"])
    output = download(api, job["output"])
    assert output["id"].to_list() == [*"abcd"]
    assert output["prediction"][:3].to_list() == ["no", None, "yes"]
    assert output["score"].is_null().to_list() == [False, True, False, False]
    assert [bool(each and "forty" in each) for each in output["error"]] == [
        False,
        True,
        False,
        False,
    ]
    assert {"bad-rows", "gaps-filled"} <= set(codes(job))


def test_what_can_be_seen_to_be_wrong_is_refused_at_once(api, model):
    def refusal(rows, path=model, **asked):
        return problem(api.post(f"{path}/batches", json={"dataset": {"X": rows}, **asked}), 422)

    assert "'plan'" in refusal([{"spend": 1}])
    assert "'customer'" in refusal([{"spend": 1, "plan": "plus"}], keep=["customer"])
    assert "probabilit" in refusal([[1, 1]], api.train(), include=["probabilities"])


@pytest.mark.parametrize(
    ("job", "kind"),
    [
        ({"dataset": {"X": [[0], [1], [5], [6]], "y": [3, 3, 7, 7]}}, pl.Int64),
        ({"dataset": {"X": [[0], [1], [5], [6]], "y": [True, True, False, False]}}, pl.Boolean),
        ({"dataset": {"X": [[0], [1], [5], [6]], "y": ["01", "01", "NA", "NA"]}}, pl.String),
        ({"dataset": {"X": [[0], [1], [5]], "y": [0, 1, 5]}, "task": "regression"}, pl.Float64),
        ({"dataset": {"X": [[0], [1], [2]]}, "task": "novelty"}, pl.Int64),
    ],
)
def test_predictions_keep_their_type(local, job, kind):
    model, rows = local.train(**job), [[1], [6]]
    output = download(local, score(local, model, {"X": rows})["output"])["prediction"]
    assert (output.dtype, output.to_list()) == (kind, local.predict(model, rows)["predictions"])


def test_a_waiting_batch_holds_its_model_and_dataset_and_can_be_cancelled(deployment, local):
    deployment.serve(workers=0)
    api, model = deployment.client, "/v1/models/held@1"
    file = local.get(f"{local.train()}/export?format=native").content
    api.ok("POST", "/v1/models/held/versions", content=file)
    dataset, key = api.upload(b"x1,x2\n4,4\n0,1\n")["id"], {"Idempotency-Key": "once"}
    first, again, other = (
        api.ok("POST", f"{model}/batches", json={"dataset": dataset}, headers=headers)
        for headers in (key, key, {})
    )
    assert first["id"] == again["id"] != other["id"]
    problem(api.delete(model), 409, "model-in-use")
    assert api.ok("DELETE", "/v1/models/held/versions?keep=0")["kept"] == [1]
    api.ok("DELETE", f"/v1/datasets/{dataset}")
    assert api.ok("POST", f"/v1/jobs/{other['id']}/cancel")["status"] == "cancelled"

    deployment.start("worker")
    output = until(lambda: api.wait(first)["output"])
    assert download(api, output)["prediction"].to_list() == [1, -1]
    assert [each["id"] for each in api.read("/v1/datasets")["items"]] == [output]
    api.ok("DELETE", model)


@pytest.mark.usually_on("sqlite")
def test_a_temporary_upload_and_its_output_are_in_no_list_and_go_after_a_day(service, api):
    before = api.read("/v1/datasets", limit=0)["total"]
    sent = api.upload(b"x1,x2\n4,4\n", name="passing", temporary=True)["id"]
    job = api.wait(api.ok("POST", f"{api.train()}/batches", json={"dataset": sent}))
    assert api.read(f"/v1/datasets/{job['output']}/rows")["items"] == [{"prediction": 1}]
    assert api.read("/v1/datasets", limit=0)["total"] == before
    problem(api.get("/v1/datasets/passing"), 404)

    database = connect(service.database_url)
    with database.begin() as connection:
        connection.execute(datasets.update().filter_by(id=sent).values(created_at=0))
        uses.purge_uploads(connection)
    database.dispose()
    problem(api.get(f"/v1/datasets/{sent}"), 404)
    api.read(f"/v1/datasets/{job['output']}")


def test_telephone_numbers_and_long_decimal_ids_are_kept_as_they_were(local):
    model, ids = local.train(), ["12345678901234567891", "12345678901234567892"]
    frame = pl.DataFrame({"x1": [4, 0], "x2": [4, 1], "id": ids})
    phones, file = ["+441234567", "+351 912 345 100"], io.BytesIO()
    frame.cast({"id": pl.Decimal(38, 0)}).write_parquet(file)
    text = frame.with_columns(id=pl.Series(phones)).write_csv().encode()
    for content, kept in ((file.getvalue(), ids), (text, phones)):
        job = score(local, model, local.upload(content)["id"], keep=["id"])
        assert download(local, job["output"])["id"].cast(pl.String).to_list() == kept


def test_a_model_reads_a_download_and_a_category_that_an_upload_took_for_a_gap(local):
    file = b"k,y\n" + b"NA,+ve\n-x,-ve\n@h,-ve\n" * 3
    dataset = local.upload(file, usual_missing=False)["id"]
    model = local.train(dataset, target="y", params={"C": 10})
    again = local.upload(download(local, dataset, "csv").encode(), usual_missing=False)["id"]
    assert local.evaluate(model, again)["metrics"]["accuracy"] == 1
    job = score(local, model, local.upload(file)["id"])
    assert download(local, job["output"])["prediction"].to_list() == ["+ve", "-ve", "-ve"] * 3


def test_a_batch_gives_kept_dates_and_decimals_back_as_such(local):
    rows = customers(60).with_columns(
        day=pl.date(2024, 1, 31), paid=pl.col("spend").cast(pl.Decimal(9, 2))
    )
    model = local.train(local.upload(as_file(customers(60)))["id"], target="left")
    job = score(local, model, local.upload(parquet(rows))["id"], keep=["day", "paid"])
    assert download(local, job["output"]).select("day", "paid").rows() == rows["day", "paid"].rows()


def test_a_download_holds_what_was_uploaded_and_no_formula(local):
    rows = [
        {"=name": "=1+1", "n": 1, "x": 0.1, "on": True, "day": "2024-01-31", "v": [1, 2.5]},
        {"=name": 'a,"b"\nc', "n": None, "x": -2.0, "on": None, "day": None, "v": None},
    ]
    dataset = local.ok("POST", "/v1/datasets", json={"X": rows})["id"]
    assert download(local, dataset).to_dicts() == rows
    assert list(csv.reader(io.StringIO(download(local, dataset, "csv")))) == [
        ["'=name", "n", "x", "on", "day", "v"],
        ["'=1+1", "1", "0.1", "true", "2024-01-31", "[1.0,2.5]"],
        ['a,"b"\nc', "", "-2.0", "", "", ""],
    ]
    sparse = local.upload(b"1 1:0.5\n-1 3:2\n")["id"]
    assert download(local, sparse).rows() == [(0.5, 0, 0, 1), (0, 0, 2, -1)]
    wide = local.upload(b"1 1:0.5\n-1 30000:2\n")["id"]
    problem(local.get(f"/v1/datasets/{wide}/file"), 422, "too-many-features")
