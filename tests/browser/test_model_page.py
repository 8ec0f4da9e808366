"""Reading a model: its figures, its mistakes and its reasons."""

import gzip
import json
from urllib.parse import parse_qs

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.browser.model_page import as_csv, assert_whole, downloaded, open_model, open_tab
from tests.browser.visitor import ON_SQLITE, as_number, cells, run_in_shell
from tests.service import slow_job
from tests.shared import ROOT, shared

pytestmark = ON_SQLITE

MARKUP = "<img src=x onerror=alert(1)>"
GENTOO = {"bill_length_mm": 49, "bill_depth_mm": 15, "flipper_length_mm": 220, "body_mass_g": 5400}


def form_request(user):
    """What the training form is filled from, once the page has gone there."""
    user.page.wait_for_url("**/datasets/*request=*")
    user.settle()
    return json.loads(parse_qs(user.page.url.partition("?")[2])["request"][0])


def overlapping(rows):
    random = np.random.default_rng(0)
    y = random.random(rows) < 0.3
    X = (random.normal(size=(rows, 2)) + 1.5 * y[:, None]).round(3)
    return [(at, at // 4, *X[at], "yes" if y[at] else "no") for at in range(rows)]


def test_from_the_held_out_score_to_a_rows_reasons(visit, service, api, tmp_path):
    dataset = api.upload("tables/penguins.csv")["id"]
    job = {"target": "species", "drop": ["year"], "params": {"probability": True}}
    model = api.train(dataset, model="page-penguins", validation={}, **job)
    validation = api.read(model)["validation"]
    user = open_model(visit, service, model)

    expect(user.fact("Held-out accuracy")).to_have_text(f"{validation['mean']:.1%}")
    expect(user.fact("95% interval")).to_have_text(
        "{:.1%} to {:.1%}".format(*validation["interval"])
    )
    expect(user.fact("Baseline")).to_have_text(f"{152 / 344:.1%}")
    totals = {label: sum(map(int, row)) for label, *row in cells(user.card("On held-out rows"))}
    assert totals == {"Adelie": 152, "Chinstrap": 68, "Gentoo": 124}
    hidden = ("explain", "plot.svg", "importance", "support-vectors", "versions")
    assert not [each.url for each in user.requests if each.url.split("?")[0].endswith(hidden)]

    open_tab(user, "Predict")
    expect(user.field("year")).to_have_count(0)
    user.field("island").select_option("Biscoe")
    for column, value in GENTOO.items():
        user.field(column).fill(str(value))
    for way, parts in [("By column", 7), ("By training row", 8)]:
        user.page.get_by_text(way).click()
        user.press("Predict and explain")
        user.settle()
        expect(user.page.locator(".verdict strong")).to_have_text("Gentoo")
        *shares, score = map(as_number, user.page.locator(".bars td.numeric").all_inner_texts())
        assert (len(shares), sum(shares)) == (parts, pytest.approx(score, abs=0.005))
    reply = json.loads(run_in_shell(user.copy_curl("predict"), tmp_path))
    chance = user.page.get_by_role("group", name="Probabilities").locator("div").first
    expect(chance).to_have_text(f"Gentoo{reply['probabilities'][0][2]:.1%}")
    user.field("body_mass_g").fill("5400000")
    user.press("Predict and explain")
    expect(user.card("Try a row")).to_contain_text("unlike the training rows, in 'body_mass_g'")

    open_tab(user, "Inspect")
    user.page.reload()
    expect(user.card("Certificate")).to_contain_text("optimal")
    user.settle()
    assert user.card("Plot").get_by_role("img").evaluate("image => image.naturalWidth") > 0
    slacks = [as_number(row[4]) for row in cells(user.card("Support vectors"))]
    assert slacks == sorted(slacks, reverse=True)

    user.go("/#/models/page-penguins")
    right = round(100 * validation["metrics"]["accuracy"])
    expect(user.page.locator(".gist")).to_contain_text(f"gets species right for about {right}%")
    ranked = [each["column"] for each in api.read(f"{model}/importance")["items"]]
    assert [row[0] for row in cells(user.card("Importance"))] == ranked
    curves = user.card("Curves").get_by_role("img")
    expect(curves).to_have_count(int(api.read(model)["scaling"] == "learned"))

    user.page.get_by_role("link", name="Edit and train again").click()
    assert form_request(user) == api.read(model)["origin"]["request"]


def test_a_point_on_the_curve_becomes_the_next_versions_threshold(visit, service, api):
    dataset = api.upload(as_csv("day,patient,a,b,ill", overlapping(240)))["id"]
    job = {"target": "ill", "columns": ["a", "b"], "model": "page-threshold"}
    model = api.train(dataset, validation={"group": "patient"}, **job)
    user = open_model(visit, service, model)
    expect(user.card("Held-out score")).to_contain_text("same patient were kept together")

    chart = user.page.get_by_role("img", name="Precision against recall")
    chart.get_by_text("25%").last.click()
    expect(user.fact("Recall")).to_have_text("25%")
    user.field("Recall to reach").fill("90")
    precision = api.read(f"{model}/precision-recall")["items"][89]["precision"]
    expect(user.fact("Precision")).to_have_text(f"{precision:.1%}")
    user.page.get_by_role("link", name="Train again for 90% recall").click()
    request = form_request(user)
    assert request == api.read(model)["origin"]["request"] | {"threshold": {"recall": 0.9}}

    request["validation"] = {"time": "day", "holdout": 0.25}
    later = api.read(api.train(**request))
    user.go("/#/models/page-threshold?tab=quality")
    expect(user.card("Held-out score")).to_contain_text("60 rows that training never saw")
    expect(user.card("Held-out score")).to_contain_text("the latest 25% by day")
    expect(user.fact("At a precision of")).to_have_text(f"{later['threshold']['precision']:.1%}")
    expect(user.card("Threshold")).to_contain_text("decides at a probability of")


def test_many_classes_list_each_mistake_once_and_explain_in_two_colours(visit, service, api):
    # The first class and the eighth have one colour, and here they are neighbours.
    places = {"a": 0, "h": 1, "b": 3, "c": 5, "d": 7, "e": 9, "f": 11, "g": 13}
    rows = [[f"T-{k}{at}", x + at / 50, k] for k, x in places.items() for at in range(10)]
    rows[0][2], rows[75][2] = "e", "b"
    halves = [api.upload(as_csv("ticket_id,x,kind", half))["id"] for half in (rows[:40], rows[40:])]
    job = {"target": "kind", "columns": ["x"], "params": {"gamma": 20}, "validation": {}}
    user = open_model(visit, service, api.train(halves, **job))

    listed = [row[:4] for row in cells(user.card("Likely mislabelled"))]
    assert sorted(listed) == [["0", "T-a0", "e", "a"], ["75", "T-g5", "b", "g"]]

    user.page.get_by_role("row", name="T-g5").get_by_role("button", name="Explain").click()
    expect(user.field("x")).to_have_value("13.1")
    expect(user.page.locator(".verdict strong")).to_have_text("g")
    expect(user.card("Try a row")).to_contain_text("A model that had not seen row 75 said g")
    user.field("x").fill("0.45")
    user.page.get_by_text("By training row").click()
    expect(user.page.locator(".verdict")).to_have_text("a rather than h")
    expect(user.card("Try a row")).not_to_contain_text("row 75")
    user.settle()
    colours = "bars => [...new Set(bars.map((bar) => getComputedStyle(bar).backgroundColor))]"
    below, above = (user.page.locator(f".bar{side}") for side in (".below", ":not(.below)"))
    assert len({*below.evaluate_all(colours), *above.evaluate_all(colours)}) == 2

    api.ok("DELETE", f"/v1/datasets/{halves[0]}")
    user.expected_statuses = {404}
    open_tab(user, "Quality")
    user.page.reload()
    expect(user.card("Likely mislabelled")).to_contain_text("Their dataset is not here")


def test_a_text_is_explained_by_its_words_and_stays_text(visit, service, api, tmp_path):
    topics = {MARKUP: "my parcel is late", "<b>bold</b>": "please refund the money", "c": "hello"}
    rows = [(f"{text} number {at}", topic) for topic, text in topics.items() for at in range(8)]
    dataset = api.upload(as_csv(f"{MARKUP},topic", rows), name=MARKUP, types=f"{MARKUP}:text")
    model = api.train(dataset["id"], target="topic", text=[MARKUP], validation={})
    user = open_model(visit, service, model, "predict")

    user.field(MARKUP).fill("Where is the parcel?\n<b>Late</b>")
    user.press("Predict and explain")
    user.settle()
    expect(user.page.locator(".verdict")).to_have_text(f"{MARKUP} rather than any other")
    expect(user.page.get_by_role("list", name="Words of")).to_contain_text("parcel+")
    for title in ("Learned", "Quality", "Inspect", "New data", "Versions"):
        open_tab(user, title)
        assert_whole(user)
    expect(user.page.locator("main img[src=x], main b")).to_have_count(0)

    open_tab(user, "Inspect")
    user.field("Show").select_option("roc")
    run_in_shell(user.copy_curl("draw the plot"), tmp_path)
    assert [file.name for file in tmp_path.iterdir()] == ["plot.svg"]
    user.settle()
    user.go(f"{model}/plot.svg?kind=roc")
    expect(user.page.locator("text", has_text="<b>bold</b>").first).to_be_visible()
    expect(user.page.locator("img, b")).to_have_count(0)


def test_a_fit_that_ran_out_of_time_says_so_first_and_in_the_list(visit, service, api):
    model = api.train(**slow_job(), time_limit=0.3, model="page-hurried")
    user = open_model(visit, service, model, "export")
    expect(user.page.locator(".heading + *")).to_contain_text("Training ran out of time")
    expect(user.card("Held-out score")).to_contain_text("No held-out score")
    user.page.get_by_role("link", name="Go on training").click()
    assert form_request(user)["warm_start"] == "page-hurried@1"
    user.go("/#/models")
    expect(user.page.get_by_role("row", name="page-hurried@1")).to_contain_text("ran out of time")


@pytest.mark.parametrize("kind", ["regression", "novelty", "cells", "libsvm", "first-release"])
def test_every_tab_of_other_kinds_of_model_shows_whole_on_a_phone(visit, service, api, kind):
    X = [[at, at % 4] for at in range(20)]
    name = f"page-{kind}"
    if kind == "regression":
        api.train({"X": X, "y": [a * b for a, b in X]}, task=kind, model=name, validation={})
    elif kind == "novelty":
        api.train({"X": X}, task=kind, model=name)
    elif kind == "cells":
        dataset = api.upload(as_csv("day,patient,a,b,y", overlapping(1000)))["id"]
        api.train(dataset, model=name, params={"cells": 250}, validation={"holdout": 0.1})
    else:
        old = ROOT / "tests/fixtures/releases/0.1.0/searched.widemargin.gz"
        libsvm = shared("data/models/iris.svmmodel").read_bytes()
        content = libsvm if kind == "libsvm" else gzip.decompress(old.read_bytes())
        api.ok("POST", f"/v1/models/{name}/versions", content=content)
    expected = {
        "regression": ["Held-out R²", "Largest errors", "RMSE"],
        "novelty": ["without labelled anomalies", "← novel"],
        "cells": ["The row lies in cell", "This holds for each cell"],
        "libsvm": ["It was imported", "nothing can be proved", "keeps no profile"],
        "first-release": ["Held-out ", "keeps no profile"],
    }[kind]

    user, seen = open_model(visit, service, f"/v1/models/{name}"), ""
    user.page.set_viewport_size({"width": 360, "height": 700})
    for link in user.page.get_by_role("navigation", name="This model").get_by_role("link").all():
        link.click()
        user.settle()
        assert_whole(user)
        seen += user.page.inner_text("main")
    base = "A typical row" if kind in ("libsvm", "first-release") else "The mean score"
    assert [text for text in [*expected, base] if text not in seen] == []


def test_a_wide_row_has_fields_and_its_prediction_a_range(visit, service, api):
    X = np.random.default_rng(0).normal(size=(60, 45)).round(2)
    model = api.train({"X": X.tolist(), "y": X[:, 44].tolist()}, task="regression")
    user = open_model(visit, service, model, "predict")
    user.field("Find a column").fill("x45")
    user.field("x45").fill("1.5")
    user.press("Predict and explain")
    user.settle()
    sent = json.loads(user.copy_curl("predict").partition("-d '")[2][:-1])["X"]
    assert (len(sent[0]), sent[0]["x45"]) == (45, 1.5)
    low, high = api.predict(model, sent, "interval")["intervals"][0]
    shown = f"between {low:.6g} and {high:.6g}".replace("-", "−")
    expect(user.card("Try a row")).to_contain_text(shown)


def test_a_model_that_abstains_says_so_and_chooses_rows_to_label(visit, service, api):
    rows = [row[2:] for row in overlapping(400)]
    dataset = api.upload(as_csv("a,b,ill", rows[:300]))["id"]
    model = api.train(dataset, target="ill", abstain={"accuracy": 0.93})
    user = open_model(visit, service, model, "predict")
    expect(user.page.locator(".gist")).to_contain_text("It answers about")
    user.enter({"a": "1", "b": "1"})
    user.press("Predict and explain")
    expect(user.page.locator(".verdict")).to_have_text("No answer: it is not sure enough")
    expect(user.card("Try a row")).to_contain_text("Probably one of")

    open_tab(user, "New data")
    card = user.card("Rows to label next")
    card.get_by_label("How many").fill("7")
    content = as_csv("note,a,b", [("=1+1", *row[:2]) for row in rows[300:]])
    file = {"name": "new.csv", "mimeType": "text/csv", "buffer": content}
    card.get_by_label("Use a new file").set_input_files(file)
    header, *lines = downloaded(user, "Download 7 rows").path().read_text().splitlines()
    assert (header, len(lines)) == ("note,a,b,ill", 7)
    assert not any(line.lstrip('"').startswith("=") for line in lines)

    open_tab(user, "Export")
    held = api.read(model)["holds"]["rows"]
    expect(user.card("Export")).to_contain_text(f"will hold {held} training rows, in 2 columns")


def test_a_tab_that_failed_can_be_tried_again(visit, service, api):
    user = open_model(visit, service, api.train(), "export")
    user.expected_statuses = {503}
    user.page.route("**/versions?*", lambda route: route.fulfill(status=503), times=1)
    open_tab(user, "Versions")
    user.press("Try again")
    expect(user.card("Versions")).to_contain_text("Version 1")
