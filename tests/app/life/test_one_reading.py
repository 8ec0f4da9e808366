"""A model reads a dataset as it reads a file that is sent to /predict."""

import csv
import io

import pytest
import sqlalchemy as sa
from hypothesis import given
from hypothesis import strategies as st

from app.db.engine import connect
from tests.app.life.test_batches import download, score
from tests.service import codes, problem
from tests.shared import shared

REGIONS, SECTIONS = ["NA", "EU", "AS"], ["1.1", "1.10", "2"]


def german(number, places=2):
    return f"{number:,.{places}f}".translate(str.maketrans(",.", ".,"))


def label(amount, region, section):
    return "1.10" if amount / 1000 + 2 * (region == "NA") + 2 * (section == "1.10") > 4 else "1.1"


@pytest.fixture(scope="module")
def model(local):
    lines = ["amount;price;region;section;y"] + [
        f"{german(amount)};{german(amount / 7)} €;{region};{section};"
        + label(amount, region, section)
        for amount in range(100, 6000, 310)
        for region in REGIONS
        for section in SECTIONS
    ]
    types = ["section:category", "y:category"]
    dataset = local.upload("\n".join(lines).encode(), usual_missing=False, types=types)["id"]
    return local.train(dataset, target="y", params={"kernel": "linear", "C": 100})


ROW = st.tuples(
    st.sampled_from(["1000.10", "1000.1", "007", "NA", "1e3", "2.560", "12"]),
    st.integers(101, 5999),
    st.sampled_from(REGIONS),
    st.sampled_from(SECTIONS),
)
ODD_LINE = st.sampled_from(["", ";;;;;", "5;1.200"])


@given(st.lists(ROW, min_size=4, max_size=12), st.dictionaries(st.integers(1, 3), ODD_LINE))
def test_every_route_gives_the_same_answers_and_kept_text(local, model, rows, odd):
    lines, sent = ["order;amount;price;region;section;y"], []
    for number, (order, amount, region, section) in enumerate(rows):
        if number in odd:
            lines.append(odd[number])
            sent.append(None)
        # No cell shows the decimal mark, so an upload takes 2.560 for a fraction.
        cells = [order, german(amount, 0), f"{amount // 7} €", region, section]
        lines.append(";".join([*cells, label(amount, region, section)]))
        sent.append(lines[-1].split(";"))
    file = "\n".join(lines).encode()
    asked = {"keep": ["*"], "include": ["row", "scores"], "bad_rows": "report"}
    direct = local.post(
        f"{model}/predict", content=file, params=asked, headers={"Accept": "text/csv"}
    )
    dataset = local.upload(file, bad_rows="report")["id"]
    batch = download(local, score(local, model, dataset, **asked)["output"], "csv")

    direct, batch = ([*csv.DictReader(io.StringIO(text))] for text in (direct.text, batch))
    scores = [[float(row.pop("score") or 0) for row in each] for each in (direct, batch)]
    assert batch == direct
    assert scores[0] == pytest.approx(scores[1], abs=1e-9)
    assert [None if row["error"] else [*row.values()][1:7] for row in batch] == sent

    plain = [[amount, amount // 7, region, section] for _, amount, region, section in rows]
    answered = [row for row in batch if row["prediction"]]
    assert [row["prediction"] for row in answered] == local.predict(model, plain)["predictions"]
    evaluation = local.evaluate(model, dataset)
    right = sum(row["prediction"] == row["y"] for row in answered)
    assert evaluation["n_rows"] == len(rows)
    assert evaluation["metrics"]["accuracy"] == pytest.approx(right / len(rows))


def upload(api, name):
    return api.upload(shared(f"inputs/{name}").read_bytes())["id"]


def test_a_batch_reads_the_shared_files_as_their_models_do(local):
    model = local.train(upload(local, "german-train.csv"), target="y")
    job = score(local, model, upload(local, "german-new.csv"))
    assert download(local, job["output"])["prediction"].to_list() == ["lo", "hi"]
    model = local.train(upload(local, "batch-train.csv"), target="y")
    job = score(local, model, upload(local, "batch-ids.csv"), keep=["id", "country"])
    assert download(local, job["output"])[:, :2].rows() == [("1.10", "NA"), ("1.1", "DE")]


def test_holdouts_joins_drift_and_comparisons_read_as_the_model_does(local):
    def file(amounts, places):
        lines = (f"{german(a, places)};{'hi' if a > 2000 else 'lo'}" for a in amounts)
        return local.upload("\n".join(["betrag;y", *lines]).encode())["id"]

    first, later = file(range(1000, 3000, 20), 2), file(range(1005, 3000, 40), 0)
    linear = {"target": "y", "params": {"kernel": "linear", "C": 100}}
    held = local.train(first, validation={"holdout": later}, **linear)
    assert local.read(held)["validation"]["mean"] > 0.95
    drift = local.ok("POST", f"{held}/drift", json={"dataset": later})
    assert [each["drifted"] for each in drift["items"]] == [False]

    both = local.train([first, later], **linear)
    assert local.predict(both, [[1500], [2500]])["predictions"] == ["lo", "hi"]
    assert local.read(both)["n_support"] < 20  # rows read as 2.5 would all be on the wrong side

    pair = [each.rpartition("/")[2] for each in (held, both)]
    fresh = file(range(1011, 3000, 40), 0)
    found = local.ok("POST", "/v1/comparisons", json={"models": pair, "dataset": fresh})
    assert min(found["scores"]) > 0.95


def test_a_ragged_upload_names_the_option_that_accepts_it(local):
    file = b"x1,x2\n4,4\n7\n0,1\n"
    assert "`bad_rows=report`" in problem(local.post("/v1/datasets", content=file), 422)
    dataset = local.upload(file, bad_rows="report")
    assert (dataset["n_rows"], codes(dataset)) == (2, ["bad-rows"])
    assert "Line 3 has 1 value" in score(local, local.train(), dataset["id"])["error"]["detail"]


def test_figures_leave_out_the_totals_that_the_upload_did(local):
    lines = [f"shop {k},{k},{2 * k}" for k in range(1, 41)]
    file = "\n".join(["name,a,y", *lines[:20], "Total north,210,420", *lines[20:]]).encode()
    model = local.train({"X": [{"a": k + 0.5} for k in range(40)], "y": [*range(1, 81, 2)]},
                        task="regression", params={"kernel": "linear"})  # fmt: skip
    evaluation = local.evaluate(model, local.upload(file)["id"])
    assert (evaluation["n_rows"], "subtotals-skipped" in codes(evaluation)) == (40, True)


@pytest.mark.parametrize(
    "file",
    [
        b'{"x1": 4, "x2": 4}\n{"x1": \n{"x1": 0, "x2": 1}\n',
        b"1 1:4 2:4\n1 1:x\n-1 2:1\n",
    ],
)
def test_broken_lines_of_other_formats_keep_their_place(local, file):
    dataset = local.upload(file, bad_rows="report")["id"]
    job = score(local, local.train(), dataset, bad_rows="report")
    assert download(local, job["output"])["prediction"].to_list() == [1, None, -1]


def test_a_large_file_goes_with_its_dataset_or_its_refusal(api, service):
    def files():
        with connect(service.database_url).connect() as connection:
            return {*connection.scalars(sa.text("SELECT id FROM blobs WHERE id LIKE '%/file'"))}

    before, content = files(), b"a,y\n" + b"1.50,no\n" * 200_000
    dataset = api.upload(content)["id"]
    assert files() - before == {f"{dataset}/file"}
    problem(api.post("/v1/datasets", content=content + b"1,2,3\n4,no\n"), 422, "ragged-row")
    api.ok("DELETE", f"/v1/datasets/{dataset}")
    assert files() == before
