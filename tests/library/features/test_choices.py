"""What a request leaves open, as submission settles it."""

import csv
import io
import json
import tempfile
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pytest

from tests.shared import shared
from widemargin.config import LibraryConfig
from widemargin.errors import InvalidInput
from widemargin.tables import ReadOptions, from_json, read_file
from widemargin.training.checks import check
from widemargin.training.request import TrainingRequest

CONFIG = LibraryConfig()
N = 400
RANDOM = np.random.default_rng(0)
SIZE = RANDOM.normal(size=N).round(3)
Y = np.where(SIZE + RANDOM.normal(size=N) > 0, "yes", "no")
WORDS = ["late", "parcel", "invoice", "door", "blue", "call", "again", "order", "week", "box"]
FIRST = ["Ann", "Bo", "Cy", "Dee", "Éva", "Flo", "Gus", "Hal", "Ida", "Jo", "Kim", "Lev"]
NAMES = [f"{a} {b}{c.lower()}" for a in FIRST for b in FIRST for c in FIRST[:3]][:N]
DAYS = [str(date(2021, 1, 1) + timedelta(2 * k)) for k in range(N)]


def as_csv(**columns):
    out = io.StringIO()
    csv.writer(out).writerows([columns, *zip(*columns.values(), strict=True)])
    return out.getvalue().encode()


def read(path):
    return read_file(path, ReadOptions(), CONFIG.limits)


def table(**columns):
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(as_csv(**columns))
        return read(Path(file.name))


def settled(table, **job):
    """The complete request, the choices by subject, and the warnings' codes."""
    asked = TrainingRequest.model_validate(job)
    plan, warnings = check(table, None, asked, CONFIG)
    choices = {each.subject: each.choice for each in plan.choices}
    return plan.applied_to(asked), choices, [each.code for each in warnings]


def sentences(hint=None):
    words = np.random.default_rng(1).choice(WORDS, (N, 6)).tolist()
    return [" ".join([*own, hint[k]] if hint is not None else own) for k, own in enumerate(words)]


def whole(low, high):
    return np.random.default_rng(2).integers(low, high, N)


LEFT_OUT = {
    "row": range(N),
    "Unnamed: 0": RANDOM.permutation(2 * N)[:N],
    "customerID": [f"{k:04}-VHVEG" for k in whole(0, 10**4)],
    "userid": whole(0, 10**7),
    "invoice_no": 5000 + 7 * np.arange(N),
    "order_number": RANDOM.choice(10**5, N, replace=False),
    "ticket": RANDOM.choice(5 * N, N, replace=False),
    "token": [f"{k:x}a1" for k in whole(0, 2**60)],
    "konto": whole(10**9, 10**10),
    "Name": NAMES,
    "Kunde": NAMES,
    "first_name": np.resize([name.split()[1] for name in NAMES[::5]], N),
    "contact": [f"user{k}@example.org" for k in whole(0, 40)],
    "where": [f"{k} Mill Road, Leeds" for k in whole(1, 900)],
    "billing_address": [f"Hauptstraße {k}, Ulm" for k in whole(1, 900)],
    "phone": [f"+44 20 7946 {k:04}" for k in whole(0, 10**4)],
    "notes": sentences(),
    "outcome_code": np.where(Y == "yes", 7, 3),
    "source": ["export"] * N,
    "blank": [""] * N,
}
USED = {
    "income": whole(20_000, 9_000_000),
    "revenue": whole(10**6, 10**7),
    "amount_paid": whole(0, 10**7),
    "year": range(1600, 1600 + N),
    "lap_time": whole(60, 90),
    "paid": whole(0, 50),
    "built": [str(date(1940, 1, 1) + timedelta(int(k))) for k in whole(0, 30_000)],
    "id_verified": whole(0, 2),
    "Street": np.resize(["Pave", "Grvl"], N),
    "phone_calls": whole(0, 300),
    "price_index": (10**6 * (SIZE + 5)).astype(int) + np.arange(N),
    "city_name": np.resize(NAMES[:30], N),
    "payment": np.resize(["Bank transfer (automatic)", "Mailed check"], N),
    "birth_date": [str(date(1940, 1, 1) + timedelta(int(k))) for k in whole(0, 20_000)],
    "ticked": np.where(Y == "yes", "x", ""),
}


@pytest.mark.parametrize("name", LEFT_OUT)
def test_a_column_that_cannot_help_is_left_out_unless_named(name):
    rows = table(**{name: LEFT_OUT[name]}, size=SIZE, y=Y)
    name = next(iter(rows.cells))
    if name != "size":  # else the reader has dropped it
        request, choices, _ = settled(rows, params={"C": 1})
        assert (request.columns, choices[name]) == (["size"], "left out")
        assert settled(rows, columns=[name, "size"])[0].columns == [name, "size"]


@pytest.mark.parametrize("name", USED)
def test_a_column_that_only_resembles_one_is_used_as_it_is(name):
    request, choices, _ = settled(table(**{name: USED[name]}, size=SIZE, y=Y), params={"C": 1})
    assert request.columns == [name, "size"]
    assert name not in choices


def test_use_overrides_the_choice_for_one_column_and_no_other():
    rows = table(row=range(N), Name=NAMES, income=np.exp(2 * SIZE), size=SIZE, y=Y)
    request, choices, _ = settled(rows, use=["row"])
    assert request.columns == ["row", "income", "size"]
    assert (choices["Name"], choices["income"]) == ("left out", "log")
    with pytest.raises(InvalidInput, match="`use` names 'rows'"):
        settled(rows, use=["rows"])


def test_neither_the_last_column_nor_one_of_a_few_rows_or_a_matrix_is_left_out():
    assert settled(table(id=range(N), y=Y))[0].columns == ["id"]
    few = table(n=[1, 2, 3, 4], code=[0, 1, 0, 1], y=["a", "b", "a", "b"])
    assert settled(few)[0].columns == ["n", "code"]
    X = [[k, 1, int(label == "yes")] for k, label in enumerate(Y)]
    assert settled(from_json(X, Y.tolist(), CONFIG.limits))[0].columns is None


def test_a_column_that_settles_the_target_without_being_a_copy_is_used_with_a_warning():
    rows = table(reason=USED["ticked"], size=SIZE, y=Y)
    assert "gives-away-target" in settled(rows)[2]
    twice = table(size=SIZE, noise=whole(0, 9), price_eur=2 * SIZE, price=3 * SIZE)
    request, _, warnings = settled(twice, target="price")
    assert (request.columns, warnings) == (["size", "noise"], ["gives-away-target"])


@pytest.mark.parametrize("repeats", [1, 20])
def test_free_text_is_learned_from_beside_other_columns_however_often_it_repeats(repeats):
    places = np.resize(np.arange(N // repeats), N)
    text = np.array(sentences(np.where(Y == "yes", "furious", "thanks")))[places]
    rows = table(note=text, size=SIZE, y=Y[places])
    request = settled(rows)[0]
    assert (request.text, request.columns) == (["note"], ["note", "size"])
    assert (request.transforms, request.scaling) == ({"note": "score"}, "learned")
    assert settled(rows, params={"C": 1})[0].params.kernel == "linear"
    assert not settled(rows, text=[])[0].text


def test_a_shared_id_of_a_person_is_a_group_and_of_anything_else_a_category():
    rows = table(patient_id=whole(0, 60), store_id=whole(100, 130), size=SIZE, y=Y)
    request = settled(rows)[0]
    assert (request.columns, request.transforms) == (["store_id", "size"], {"store_id": "category"})
    assert request.validation.group == "patient_id"
    assert settled(rows, validation={"group": False})[0].validation.group is None


SECONDS = 1_700_000_000 + 3 * 86_400 * np.arange(N) + whole(0, 86_400)


@pytest.mark.parametrize(
    "column",
    [
        {"when": DAYS},
        {"timestamp": SECONDS},
        {"created_at": 1000 * SECONDS},
        {"date": [day.replace("-", "") for day in DAYS]},
    ],
    ids=lambda column: next(iter(column)),
)
def test_an_event_date_gives_its_cycles_and_the_direction_of_validation(column):
    (name,), rows = column, table(**column, size=SIZE, y=Y)
    request = settled(rows)[0]
    assert (request.transforms, request.validation.time) == ({name: "cycles"}, name)
    assert settled(rows, drop=[name])[0].validation.time == name
    for off in (False, None):
        assert settled(rows, validation={"time": off})[0].validation.time is None
    growing = table(**column, size=SIZE, y=(SIZE + np.arange(N) / 50).round(3))
    assert settled(growing)[0].transforms == {name: "calendar"}
    assert settled(growing, task="novelty")[0].transforms == {name: "cycles"}


def test_validation_falls_back_to_what_the_rows_allow():
    late = table(when=DAYS, size=SIZE, y=np.arange(N) + 9 * SIZE > 300)
    assert settled(late)[1]["validation"] == "5 folds, shuffled"
    assert settled(table(size=SIZE[:6], y=["a", "b"] * 3))[0].scoring is None
    plain = table(size=SIZE, y=Y)
    assert settled(plain)[0].folds.folds == 5
    assert settled(plain, validation=False)[0].scoring is None
    assert settled(plain, params={"kernel": "rbf"})[0].scoring is None


@pytest.mark.parametrize(
    ("labels", "positive"),
    [
        ((0, 1), 1),
        ((-1, 1), 1),
        (("No", "YES"), "YES"),
        (("false", "true"), "true"),
        (("fraud", "legit"), "fraud"),
        ((2, 4), 2),
    ],
)
def test_positive_is_the_class_that_says_yes_or_else_the_rarer(labels, positive):
    y = [labels[int(size > -1)] for size in SIZE]
    assert settled(table(size=SIZE, y=y))[0].positive == positive


def test_numbered_classes_are_told_from_a_quantity_by_their_neighbours():
    random = np.random.default_rng(3)
    y = 100 + 3 * random.binomial(120, 0.5, 3000)
    centres, noise = random.normal(size=(y.max() + 1, 4)), random.normal(size=(len(y), 4))
    for X, task in (
        (centres[y] + noise / 3, "classification"),
        (y[:, None] / 9 + noise, "regression"),
    ):
        rows = table(**dict(zip("abcd", X.round(3).T, strict=True)), y=y)
        assert settled(rows, validation=False)[0].task == task


def test_the_request_can_settle_the_task():
    stars = table(size=SIZE, y=whole(1, 6))
    assert settled(stars)[0].task == "classification"
    assert settled(stars, params={"epsilon": 0.2})[0].task == "regression"
    assert settled(stars, validation={"metric": "mae"})[0].task == "regression"
    matrix = from_json(SIZE[:, None].tolist(), whole(0, 900).tolist(), CONFIG.limits)
    assert settled(matrix)[0].task == "regression"
    assert settled(matrix, params={"C": 2})[0].task == "classification"


@pytest.mark.parametrize(
    "job",
    [
        {"params": {"kernel": "linear"}, "search": {"gamma": [1, 2], "C": [1, 2]}},
        {"search": {"degree": [2, 3]}},
        {"task": "classification", "search": {"epsilon": [0.1, 0.2]}},
    ],
)
def test_a_search_over_what_the_kernel_ignores_is_refused(job):
    rows = table(size=SIZE, y=Y)
    with pytest.raises(InvalidInput, match="would all tie"):
        settled(rows, **job)
    settled(rows, search={"kernel": ["linear", "rbf"], "gamma": [1, 2]})


PUBLIC = [
    ("tables/adult.data.gz", None, "classification", []),
    ("tables/bank-additional.csv.gz", "y", "classification", []),
    ("tables/cal_housing.data.gz", None, "regression", []),
    ("tables/german.data", None, "classification", []),
    ("tables/mnist_test.csv.gz", "x1", "classification", []),
    ("tables/penguins.csv", "body_mass_g", "regression", []),
    ("tables/Raisin_Dataset.xlsx", "Class", "classification", []),
    ("tables/titanic_train.csv", "Survived", "classification", ["PassengerId", "Name", "Ticket"]),
    ("tables/winequality-red.csv", "quality", "classification", []),
    ("libsvm/abalone.bz2", None, "regression", []),
    ("libsvm/letter.scale.gz", None, "classification", []),
    ("arff/vote.arff", None, "classification", []),
]


def test_no_choice_misfires_on_the_public_tables():
    index = json.loads(shared("data/accuracy/index.json").read_text())
    more = [(f"accuracy/{each['file']}", each["target"], each["task"], []) for each in index]
    for name, target, task, left_out in PUBLIC + more:
        request, choices, _ = settled(read(shared(f"data/{name}")), target=target, validation=False)
        assert request.task == task, name
        assert [column for column, how in choices.items() if how == "left out"] == left_out, name
        assert not request.text, name
