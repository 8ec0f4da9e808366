import numpy as np
import polars as pl
import pytest
from prometheus_client import CollectorRegistry
from prometheus_client.parser import text_string_to_metric_families

from app.models.cache import Version
from app.prediction.tally import Tally
from tests.service import Deployment, codes, problem
from tests.shared import shared
from widemargin.model.artifact import from_bytes

USUAL = {"bill": 60.5, "calls": 3, "income": 30_000.5, "plan": "plus"}


def customers(count, seed=0):
    random = np.random.default_rng(seed)
    bill, calls = random.normal(60, 8, count), random.poisson(3, count)
    income, plan = random.lognormal(10, 0.4, count), random.choice(["basic", "plus"], count)
    left = bill + 4 * calls + random.normal(0, 3, count) > 72
    return pl.DataFrame({"bill": bill, "calls": calls, "income": income, "plan": plan, "y": left})


def upload(api, frame):
    return api.upload(frame.write_csv().encode())["id"]


def flagged(api, model, rows):
    return api.predict(model, rows, "unfamiliar")["unfamiliar"]


def drift(api, model, frame):
    return api.ok("POST", f"{model}/drift", json={"dataset": upload(api, frame)})["items"]


@pytest.fixture(scope="module")
def model(local):
    return local.train(upload(local, customers(2000)), transforms={"income": "quantile"})


@pytest.mark.parametrize(
    "change",
    [
        {"bill": 6050},
        {"bill": 0.605},
        {"bill": -60},
        {"calls": 0.03},
        {"income": 3e6},
        {"plan": "?!"},
    ],
    ids=str,
)
def test_a_wrong_unit_or_a_new_category_is_named_with_its_row(local, model, change):
    reply = local.predict(model, [USUAL, USUAL | change, USUAL | {"bill": None}], "unfamiliar")
    assert reply["unfamiliar"] == [[], [*change], []]
    (detail,) = (each["detail"] for each in reply["warnings"] if each["code"] == "unfamiliar-rows")
    assert detail.startswith(f"Row 1 is unlike the training rows, in {next(iter(change))!r}")


def test_fresh_rows_are_familiar_and_have_not_drifted(local, model):
    fresh = customers(3000, seed=1)
    assert np.mean([*map(bool, flagged(local, model, fresh.to_dicts()))]) < 0.01
    for rows in (fresh, fresh[:15]):
        assert not any(each["drifted"] for each in drift(local, model, rows))
    assert codes(local.evaluate(model, upload(local, fresh))) == []


def test_every_way_to_an_answer_warns(local, model):
    wrong = [USUAL | {"bill": 6050, "y": True}]
    dataset = upload(local, pl.DataFrame(wrong))
    for route, body in {
        "predict": {"X": wrong},
        "explain": {"X": wrong},
        "invocations": {"dataframe_records": wrong},
        "evaluate": {"dataset": dataset},
    }.items():
        assert "unfamiliar-rows" in codes(local.ok("POST", f"{model}/{route}", json=body))
    kinds = {"bill": "FP64", "calls": "FP64", "income": "FP64", "plan": "BYTES"}
    inputs = [
        {"name": n, "shape": [1], "datatype": k, "data": [wrong[0][n]]} for n, k in kinds.items()
    ]
    reply = local.ok("POST", f"{model.replace('/v1/', '/v2/')}/infer", json={"inputs": inputs})
    assert "unfamiliar-rows" in reply["parameters"]["warnings"]
    batch = {"dataset": dataset, "include": ["unfamiliar"]}
    job = local.wait(local.ok("POST", f"{model}/batches", json=batch))
    assert "unfamiliar-rows" in codes(job)
    assert local.read(f"/v1/datasets/{job['output']}/rows")["items"][0]["unfamiliar"] == "bill"


def test_in_a_file_rows_keep_their_places_and_an_unread_row_is_not_judged(local, model):
    file = b"bill,calls,income,plan\n60,3,30000,plus\n,,,\n6000,x,30000,plus\n6000,300,30000,plus\n"
    path = f"{model}/predict?include=unfamiliar&bad_rows=report"
    reply = local.ok("POST", path, content=file)
    assert reply["unfamiliar"] == [[], None, None, ["bill", "calls"]]
    assert reply["warnings"][-1]["detail"].startswith("Row 3 is")
    table = pl.read_csv(local.post(path, content=file, headers={"Accept": "text/csv"}).content)
    assert table["unfamiliar"].to_list() == [None, None, None, "bill; calls"]


def test_values_that_never_went_together_are_far_from_every_support_vector(local):
    a, noise = np.random.default_rng(0).normal(size=(2, 600))
    X = np.c_[a, a + noise / 20, np.sign(noise)]
    model = local.train(
        {"X": X.tolist(), "y": np.sin(3 * a).tolist()}, task="regression", params={"gamma": 3}
    )
    reply = local.predict(model, [[2, 2, 1], [2, -2, 1]], "unfamiliar")
    assert reply["unfamiliar"][0] == []
    assert set(reply["unfamiliar"][1]) == {"x1", "x2"}
    assert "1 row met no support vector" in reply["warnings"][0]["detail"]


def test_sparse_rows_are_checked_in_their_entries_and_their_zeros(local):
    model = local.train(local.upload("libsvm/svmguide1")["id"])
    rows = b"0 1:26 2:58 3:-0.2 4:125\n0 1:2600 2:58 3:-0.2 4:125\n"
    reply = local.ok("POST", f"{model}/predict?include=unfamiliar", content=rows)
    assert reply["unfamiliar"] == [[], ["x1"]]

    lines = [f"{k % 2} 1:{100 + k % 7} {2 + k % 500}:1" for k in range(1000)]
    model = local.train(local.upload("\n".join(lines).encode())["id"])
    rows = b"0 1:103 5:1\n0 5:1\n0 1:10300 5:1\n"
    reply = local.ok("POST", f"{model}/predict?include=unfamiliar", content=rows)
    assert reply["unfamiliar"] == [[], ["x1"], ["x1"]]


@pytest.mark.parametrize(
    ("column", "change", "shift"),
    [
        ("bill", pl.col("bill") + 8, 0.38),  # 2Φ(1/2) - 1
        ("income", pl.col("income") * 100, 1),
        ("plan", pl.lit("plus"), 0.5),
        ("calls", pl.when(pl.col("plan") == "plus").then("calls"), 0.5),
    ],
)
def test_drift_puts_the_column_that_moved_first(local, model, column, change, shift):
    first, *others = drift(local, model, customers(2000, 2).with_columns(change.alias(column)))
    assert (first["column"], first["drifted"]) == (column, True)
    assert first["shift"] == pytest.approx(shift, abs=0.05)
    assert not any(each["drifted"] for each in others)


def test_drift_sees_a_few_wild_values_and_new_words(local, model):
    wild = pl.when(pl.int_range(pl.len()) % 20 == 0).then(100).otherwise(1) * pl.col("bill")
    first = drift(local, model, customers(2000, 2).with_columns(bill=wild))[0]
    assert (first["column"], first["drifted"], first["unfamiliar"]) == ("bill", True, 0.05)

    def tickets(*topics):
        texts = [f"please help with my {topics[k % 2]} number {k}" for k in range(200)]
        return pl.DataFrame({"ticket": texts, "y": [0, 1] * 100})

    model = local.train(upload(local, tickets("card", "loan")))
    assert not drift(local, model, tickets("loan", "card"))[0]["drifted"]
    assert drift(local, model, tickets("card", "parcel"))[0]["drifted"]


def test_a_model_without_a_profile_says_so(local):
    file = shared("data/models/svmguide1.model").read_bytes()
    model, rows = "/v1/models/no-profile", [[1e6, 1, 1, 1]]
    local.ok("POST", f"{model}/versions", content=file)
    reply = local.predict(model, rows, "unfamiliar")
    assert (reply["unfamiliar"], codes(reply)) == ([None], ["no-profile"])
    assert codes(local.predict(model, rows)) == []
    problem(local.post(f"{model}/drift", json={"dataset": {"X": rows}}), 409, "no-profile")


def test_metrics_count_each_models_answers(local, model, tmp_path):
    with Deployment(tmp_path) as own:  # the shared service has more models than labels
        own.serve(workers=0)
        native = local.get(f"{model}/export?format=native").content
        own.client.ok("POST", "/v1/models/counted/versions", content=native)
        check_counts(own.client, "/v1/models/counted")


def check_counts(api, model):
    rows = [USUAL | {"bill": 40}, USUAL | {"bill": 80}, USUAL | {"bill": 80, "plan": "?!"}]
    assert api.predict(model, rows)["predictions"] == ["false", "true", "true"]
    api.predict(model, rows[:1])
    families = text_string_to_metric_families(api.get("/metrics").text)
    counts = {
        (each.name.removeprefix("widemargin_"), each.labels.get("class")): each.value
        for family in families
        for each in family.samples
        if each.labels.get("model") == "counted" and each.name.endswith("_total")
    }
    assert counts == {
        ("predictions_total", None): 4,
        ("predicted_classes_total", "false"): 2,
        ("predicted_classes_total", "true"): 2,
        ("unfamiliar_rows_total", None): 1,
    }


def test_labels_are_bounded_and_no_row_goes_uncounted(local):
    model = local.train({"X": [[k] for k in range(60)], "y": [f"c{k // 2}" for k in range(60)]})
    artifact = from_bytes(local.get(f"{model}/export?format=native").content)
    tally = Tally(registry := CollectorRegistry())
    for k in range(150):
        version = Version(f"m{k}@1", artifact, id="", name=f"m{k}", version=1)
        tally.count(version, np.arange(30), 0)
    samples = [each for family in registry.collect() for each in family.samples]
    counts = [each.value for each in samples if each.name == "widemargin_predicted_classes_total"]
    assert (len(counts), sum(counts)) == (101 * 21, 150 * 30)
