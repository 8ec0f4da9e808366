"""Files on their way in, the training form, and jobs."""

import json
import os
import re
from urllib.parse import quote

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.browser.visitor import ON_SQLITE, cells, frozen, run_in_shell
from tests.library.training.test_text_scores import tickets
from tests.service import slow_job
from tests.shared import shared

pytestmark = ON_SQLITE

MARKUP = "<img src=x onerror=alert(1)>"
# The selects whose widest option does not fit.
CUT_OFF = """() => [...document.querySelectorAll("select")].filter((select) => {
    const [style, pen] = [getComputedStyle(select), new OffscreenCanvas(1, 1).getContext("2d")];
    pen.font = style.font;
    const padding = parseFloat(style.paddingLeft) + parseFloat(style.paddingRight);
    const fits = ({ text }) => pen.measureText(text).width <= select.clientWidth - padding + 1;
    return select.checkVisibility() && ![...select.options].every(fits);
}).map((select) => select.name)"""


@pytest.fixture(scope="module")
def penguins(api):
    return api.upload("tables/penguins.csv", name="penguins.csv")["id"]


def form_route(request):
    (dataset, *_) = np.atleast_1d(request["dataset"])
    return f"/#/datasets/{dataset}?request={quote(json.dumps(request), safe='')}"


def submitted(user):
    """Presses Train. The job must be accepted."""
    with user.page.expect_response("**/v1/jobs") as reply:
        user.press("Train")
    assert reply.value.ok, reply.value.text()
    return reply.value.json()


def shown_request(user):
    """What Train would send."""
    user.settle()
    return json.loads(re.search(r"-d '(.*)'", user.copy_curl("train"))[1])


def types(user):
    return user.page.locator(".column-table td:nth-child(2)").evaluate_all(
        "all => all.map((it) => it.querySelector('option')?.text ?? it.textContent)"
    )


def read_again(user):
    before = user.page.get_by_role("heading", level=1).element_handle()
    user.press("Read again")
    before.wait_for_element_state("hidden")


def test_from_a_file_to_a_judged_model(visit, service, api):
    user = visit(service, "/#/datasets")
    user.upload("birds.csv", shared("data/tables/penguins.csv").read_bytes())
    user.sees_title("birds.csv")
    in_sight = user.card("Train a model").locator("label").filter(visible=True)
    expect(in_sight).to_have_text(["Column to predict", "Goal", "Model name"])
    user.enter({"year": False, "Column to predict": "species"})
    user.press("Train")
    user.open_trained("birds")
    model = api.read("/v1/models/birds")
    assert "year" not in model["columns"]
    user.page.get_by_text("made for you").click()
    expect(user.page.get_by_role("row").filter(has_text="task")).to_contain_text("classification")
    assert model["validation"]["mean"] > 0.9 > model["validation"]["baseline"]

    user.page.go_back()
    if "/jobs/" in user.page.url:
        user.page.go_back()
    expect(user.field("Column to predict")).to_have_value("species")
    expect(user.card("Train a model")).to_contain_text("served in place of birds@1.")
    user.page.locator("details").evaluate_all("all => all.forEach((it) => (it.open = true))")
    for name in ("C", "gamma"):
        expect(user.field(name)).to_have_accessible_description(re.compile("Higher"))
    assert user.page.evaluate(CUT_OFF) == []
    user.page.set_viewport_size({"width": 360, "height": 700})
    assert user.page.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_form_outlives_a_failed_job_and_a_reload(visit, service, api):
    titanic = api.upload("tables/titanic_train.csv", name="titanic.csv")["id"]
    user = visit(service, f"/#/datasets/{titanic}")
    user.enter(
        {"Column to predict": "Survived", "Fare": False, "Kernel": "linear", "Margin": "hard"}
    )
    asked = shown_request(user)
    assert (asked["drop"], asked["params"]["margin"]) == (["Fare"], "hard")
    job = submitted(user)
    expect(user.page.get_by_role("alert")).to_contain_text("Not separable")

    for leave in (user.page.go_back, user.page.reload):
        leave()
        expect(user.field("Fare")).not_to_be_checked()
        assert shown_request(user) == asked
    user.go(f"/#/jobs/{job['id']}")
    user.follow("Edit and train again")
    expect(user.field("Margin")).to_have_value("hard")
    assert shown_request(user) == asked

    user.page.go_back()
    user.press("Margin: soft")
    expect(user.field("Margin")).to_be_focused()
    assert shown_request(user) == asked | {"params": {"kernel": "linear"}}


def test_each_control_reaches_a_job_and_comes_back(visit, service, api):
    lines = [
        f"{at % 12},2024-01-{1 + at % 28:02},{1 + at % 7 + 9 * (at % 3 == 0)},{1 + at},"
        f"note {at} is {'odd' if at % 3 else 'fine'},{'no' if at % 3 else 'yes'}"
        for at in range(120)
    ]
    content = "\n".join(["card,day,amount,price,note,fraud", *lines]).encode()
    dataset = api.upload(content, name="cards.csv")["id"]
    rare = {
        "Column to predict": "fraud",
        "Use note as": "text",
        "Use amount as": "log",
        "Group column": "card",
    }
    rare |= {"Judge it by": "share", "Positive class": "yes", "Goal": "recall", "Folds": "2"}
    rare |= {"Balance the classes": True, "Fit probabilities": True}
    price = {
        "Column to predict": "price",
        "Learn the log of the target": True,
        "Time column": "day",
    }
    price |= {"Train in cells": True, "Score by": "mape", "epsilon": "0.2"}
    odd = {"Task": "novelty", "Labels, if there are any": "fraud", "Normal label": "no"}
    expected = [
        {
            "target": "fraud",
            "text": ["note"],
            "transforms": {"amount": "log"},
            "params": {"class_weight": "balanced", "probability": True},
            "positive": "yes",
            "threshold": {"recall": 0.8},
            "validation": {"folds": 2, "holdout": 0.2, "group": "card"},
        },
        {
            "target": "price",
            "target_scaling": "log",
            "params": {"epsilon": 0.2, "cells": "auto"},
            "validation": {"metric": "mape", "time": "day"},
        },
        {
            "task": "novelty",
            "target": "fraud",
            "params": {},
            "normal": "no",
        },
    ]
    user = visit(service, "/#/jobs")
    for entries, fields in zip([rare, price, odd], expected, strict=True):
        user.go(f"/#/datasets/{dataset}")
        user.enter(entries | {"Model name": (name := f"cards-{len(entries)}")})
        job = api.wait(submitted(user))
        assert job["status"] == "succeeded"
        assert job["request"] == fields | {"dataset": dataset, "model": name}
        expect(user.card("Train a model")).to_have_count(0)
        user.go(form_route(job["request"]))
        assert shown_request(user) == job["request"]
        expect(user.page.get_by_text("Also sent")).to_be_hidden()
        user.follow("Jobs")
        user.sees_title("Jobs")


def test_fields_without_a_control_are_shown_and_sent(visit, service, api, penguins):
    other = api.upload(b"species,year\nGentoo,2007\n")["id"]
    asked = {
        "dataset": [penguins, other],
        "task": "classification",
        "target": "sex",
        "columns": ["island", "body_mass_g"],
        "labels": {"M": "male"},
        "tags": {"team": MARKUP},
        "params": {"lambda": 0.5, "class_weight": {"male": 2}},
        "threshold": {"score": -0.3},
        "validation": {"seed": 7, "holdout": other},
        "search": {"kernel": ["rbf", "poly"], "gamma": ["scale", 0.1]},
    }
    user = visit(service, form_route(asked))
    expect(user.field("Score")).to_have_value("-0.3")
    expect(user.field("year")).not_to_be_checked()
    kept = [text.partition(":")[0] for text in user.page.locator(".kept code").all_inner_texts()]
    inner = ["params.lambda", "params.class_weight", "validation.seed", "search.kernel"]
    assert kept == ["dataset", "columns", "tags", *inner]
    assert shown_request(user) == asked

    user.press("Remove columns")
    expect(user.field("year")).to_be_checked()
    user.page.reload()
    del asked["columns"]
    assert shown_request(user) == asked

    user.expected_statuses = {404}
    user.go(form_route({"dataset": "deleted", "target": "sex", "params": {"C": 3}}))
    user.sees_title("This dataset is gone")
    user.page.locator(f"a[href*='{penguins}']").click()
    expect(user.field("C")).to_have_value("3")


def test_the_choices_show_beside_the_columns_and_a_goal_names_the_class(visit, service, api):
    lines = [
        f"{at},{at * 7 % 40}.{at % 9},{'Churned' if at * 7 % 40 > 28 else 'Stayed'}"
        for at in range(200)
    ]
    dataset = api.upload("\n".join(["customer_id,calls,status", *lines]).encode())["id"]
    user = visit(service, f"/#/datasets/{dataset}")
    user.enter({"Column to predict": "status"})
    expect(user.page.get_by_role("row", name="customer_id").first).to_contain_text("left out")
    expect(user.field("customer_id")).not_to_be_checked()
    expect(user.page.get_by_role("list", name="Choices")).to_contain_text("Judged on")
    user.page.set_viewport_size({"width": 360, "height": 800})
    expect(user.page.get_by_role("button", name="Train", exact=True)).to_be_in_viewport()
    reason = user.page.get_by_text("It is an id").bounding_box()
    assert reason["x"] + reason["width"] < 360
    assert shown_request(user).keys() == {"dataset", "model", "target", "params"}

    user.field("Goal").select_option(label="Find most of Churned")
    expect(user.card("Train a model")).to_contain_text("find at least 80% of Churned")
    user.enter({"customer_id": True, "At least, in %": "57"})
    user.settle()
    user.page.reload()
    asked = shown_request(user)
    assert (asked["use"], asked["threshold"]) == (["customer_id"], {"recall": 0.57})
    expect(user.field("customer_id")).to_be_checked()
    user.enter({"Goal": "abstain", "Labels that mean the same": "Gone = Churned"})
    asked = shown_request(user)
    assert (asked["abstain"], asked["labels"]) == ({"accuracy": 0.57}, {"Gone": "Churned"})

    user.enter({"Goal": "", "Column to predict": "calls"})
    choices = user.page.get_by_role("list", name="Choices")
    expect(choices).to_contain_text("Task: regression")
    user.page.reload()
    user.enter({"Column to predict": "status"})
    expect(choices).to_contain_text("Task: classification")
    user.enter({"Column to predict": "calls"})
    expect(choices).to_contain_text("Task: regression")
    user.enter({"Task": "novelty"})
    expect(user.field("calls")).to_be_checked()
    assert "target" not in shown_request(user)


def test_a_text_beside_other_columns_is_scored_and_may_have_an_encoder(visit, service, api):
    dataset = api.upload(tickets(300).to_csv(index=False).encode())["id"]
    user = visit(service, f"/#/datasets/{dataset}")
    user.enter({"Column to predict": "y"})
    expect(user.page.get_by_role("row", name="note").first).to_contain_text("It is free text. What")
    expect(user.control("Pretrained text encoder")).to_be_attached()


def test_messages_are_for_people(visit, service, penguins):
    user = visit(service, f"/#/datasets/{penguins}")
    user.expected_statuses = {404, 422}
    user.enter({"Column to predict": "sex", "Judge it by": "share", "Share held out": "1"})
    user.press("Train")
    expect(user.page.get_by_role("alert")).to_contain_text("less than 1")
    expect(user.page.get_by_role("alert")).not_to_contain_text("a valid")
    user.go("/#/jobs/absent")
    expect(user.page.get_by_role("alert")).to_have_text(re.compile(r"no job 'absent'\.$"))


def test_the_jobs_go_on_refreshing_after_a_click_and_a_late_failure_is_told(visit, service, api):
    job, held = api.submit(**slow_job(), model="watched"), []
    try:
        user = visit(service, "/#/datasets")
        user.expected_statuses = {422}
        user.page.route("**/v1/datasets?name=*", lambda route: held.append(route))
        with user.page.expect_request("**/v1/datasets?name=*"):
            user.upload("late.libsvm", b"1 1:2 2:3\n-1 1:1 1:4\n")
        user.follow("Jobs")
        status = user.page.get_by_role("row").filter(has_text="watched").locator(".badge")
        status.click()
    finally:
        api.post(f"/v1/jobs/{job['id']}/cancel")
    expect(status).to_have_text("cancelled")
    expect(user.page.get_by_role("group", name="Jobs")).to_be_focused()
    held[0].continue_()
    expect(user.page.get_by_role("dialog")).to_contain_text("late.libsvm was not read")


def test_a_chosen_task_stays_and_a_name_in_use_is_not_taken_in_silence(visit, service, api):
    wine = api.upload("tables/winequality-red.csv", name="reds.csv")["id"]
    rows = {"X": [{"a": at, "quality": at / 2} for at in range(5)]}
    api.train(rows, model="reds", task="regression", target="quality")
    user = visit(service, f"/#/datasets/{wine}")
    user.enter({"Task": "regression", "Column to predict": "quality"})
    expect(user.card("Train a model")).to_contain_text("served in place of reds@1.")
    expect(user.field("Task")).to_have_value("regression")

    user.enter({"Task": "novelty"})
    expect(user.field("Model name")).to_have_value("reds-novelty")
    user.enter({"Model name": "reds"})
    user.press("Train")
    expect(user.page.get_by_role("dialog")).to_contain_text("which is a regression of quality")
    user.press("Close")
    user.settle()
    assert not any(request.url.endswith("/v1/jobs") for request in user.requests)


def test_an_invalid_value_in_a_closed_section_opens_it(visit, service, penguins):
    user = visit(service, f"/#/datasets/{penguins}")
    user.expected_statuses = {422}
    # The browser refuses the first, and the service the second.
    for value, reason in [("-5", "greater than or equal to 0"), ("0", "greater than 0")]:
        user.enter({"Column to predict": "species", "Time limit in seconds": value})
        user.page.get_by_text("More settings").click()
        user.press("Train")
        expect(user.page.get_by_role("alert")).to_contain_text(reason)
        expect(user.field("Time limit in seconds")).to_be_focused()


def test_corrections_add_up_and_a_mended_file_is_asked_for(visit, service, api, tmp_path):
    file = tmp_path / "zips.csv"
    file.write_text("zip~code~land~size~y\n101~1~NA~-9~a\n205~2~SE~?~b\n307~3~SE~5~a\n")
    user = visit(service, "/#/datasets")
    user.page.get_by_label("Drop a file here").set_input_files(file)
    user.enter({"Delimiter": "~", "Marks for a gap": "-9\n?"})
    user.enter({"Then delete this dataset": True})
    read_again(user)
    user.enter({"land": False, "Column to predict": "y", "C": "7"})
    user.enter({"Column to retype": "zip", "Its type": "category"})
    expect(user.card("Columns")).to_contain_text("Once it is read again: zip as category")
    expect(user.card("Columns")).not_to_contain_text("Retyped")
    user.press("Train")
    expect(user.page.get_by_role("alert")).to_contain_text("Press Read again first")
    user.enter({"Then delete this dataset": True})
    read_again(user)
    (only,) = [each for each in api.read("/v1/datasets")["items"] if each["name"] == "zips.csv"]
    assert [column["missing"] for column in only["columns"]] == [0, 0, 1, 2, 0]

    user.page.reload()
    user.enter({"Column to retype": "code", "Its type": "category"})
    user.field("The file").set_input_files(file)
    read_again(user)
    assert types(user)[:2] == ["category", "category"]

    file.write_text(file.read_text() + "409~4~NA~6~b\n")
    os.utime(file, (1e9, 1e9))  # the browser tells a change by this time
    user.press("NA and ? are gaps: No")
    expect(user.page.get_by_role("alert")).to_contain_text("has changed since it was chosen")
    user.field("The file").set_input_files(file)
    read_again(user)
    assert cells(user.card("Rows"))[3] == ["3", "409", "4", "NA", "6", "b"]
    asked = shown_request(user)
    assert (asked["drop"], asked["params"]) == (["land"], {"C": 7})

    user.follow("Datasets")
    newer, _, older = [row for row in cells(user.card("Uploaded")) if row[0] == "zips.csv"]
    assert "code as category" in newer[3]
    assert "code as category" not in older[3]
    assert older[5] == only["id"]


def test_every_dropped_file_is_answered(visit, service, api):
    user = visit(service, "/#/jobs")
    user.expected_statuses = {422}
    user.sees_title("Jobs")
    table, broken = b"a,y\n1,0\n2,1\n", b"1 1:2 2:3\n-1 1:1 1:4\n"
    user.drop({"one.csv": table, "broken.libsvm": broken, "two.csv": table})
    expect(user.page.get_by_role("status")).to_have_text(["Uploaded one.csv.", "Uploaded two.csv."])
    expect(user.card("broken.libsvm was not read")).to_contain_text(re.compile("[Ll]ine 2"))

    native = api.get(f"{api.train()}/export").content
    libsvm = shared("data/models/iris.svmmodel").read_bytes()
    for name, content in [("dropped.widemargin", native), ("flowers.svmmodel", libsvm)]:
        user.follow("Jobs")
        user.sees_title("Jobs")
        user.drop({name: content})
        user.page.get_by_role("dialog").get_by_role("button", name="Import").click()
        user.sees_title(f"{name.partition('.')[0]}@1")
        user.settle()


def test_a_race_a_batch_and_cells(visit, service, api):
    rows = "".join(f"{at % 2 * 4 + at % 7 / 7},{at % 2}\n" for at in range(10_004))
    dataset = api.upload(f"x,y\n{rows}".encode())["id"]
    race = {"params": {"kernel": "linear"}, "search": "auto", "validation": {"folds": 2}}
    job = api.run(dataset, model="raced", **race)
    user = visit(service, f"/#/jobs/{job['id']}")
    rounds = user.card("Search").get_by_role("heading", level=3)
    expect(rounds).to_have_text(["On 2,501 rows", "On 5,002 rows", "On all rows"])
    expect(user.page.locator("td.chosen")).to_have_count(1)

    batch = api.ok("POST", "/v1/models/raced/batches", json={"dataset": dataset, "name": "scored"})
    user.follow("Jobs")
    user.follow("scored")
    with user.page.expect_download() as download:
        user.press("Download the predictions")
    expect(user.fact("Rows")).to_have_text("10,004 of 10,004")
    output = api.get(f"/v1/datasets/{api.wait(batch)['output']}/file").text
    assert download.value.path().read_bytes().decode() == output

    job = api.submit(dataset, params={"cells": 3500})
    user.go(f"/#/jobs/{job['id']}")
    expect(user.fact("Cells")).to_have_text("3 of 3")


def test_a_job_that_ran_out_of_time_says_so(visit, service, api):
    job = api.run(**slow_job(), model="rushed", time_limit=0.2)
    user = visit(service, "/#/jobs")
    row = user.page.get_by_role("row").filter(has_text="rushed")
    expect(row.locator(".badge")).to_have_text("time limit")
    user.follow("rushed")
    expect(user.card("Progress").locator(".badge")).to_have_text("time limit")
    user.press("Time limit in seconds")
    expect(user.field("Time limit in seconds")).to_be_focused()
    user.enter({"Model to start from": job["model"]})
    assert shown_request(user)["warm_start"] == "rushed@1"


def test_a_running_search_keeps_time_names_no_winner_and_can_be_cancelled(visit, service, api):
    slow = slow_job()
    del slow["params"]["C"]
    slow["dataset"] = {name: values[:3000] for name, values in slow["dataset"].items()}
    job = api.submit(**slow, search={"C": [0.01, 1e9]}, validation={"folds": 2})
    try:
        user = visit(service, f"/#/jobs/{job['id']}")
        expect(user.card("Search")).to_contain_text("Leading so far: C 0.01")
        trace = user.page.get_by_role("img", name="The violation").locator("polyline")
        expect(trace).to_have_attribute("points", re.compile(r"^[\d.]+,[\d.]+ [\d.]+"))
        with frozen(service.processes):  # so that no event can move the clock
            for _ in range(2):
                expect(user.fact("Time")).not_to_have_text(user.fact("Time").inner_text())
        user.press("Cancel")
        expect(user.card("Progress")).to_contain_text("It was cancelled")
        expect(user.card("Search")).not_to_contain_text("The best")
    finally:
        api.post(f"/v1/jobs/{job['id']}/cancel")


def test_a_search_is_a_heat_map_with_the_winner_marked(visit, service, api, penguins):
    user = visit(service, f"/#/datasets/{penguins}")
    user.enter({"Tuning": "grid", "Values of C": "1,5"})
    user.train("species", "seen-search")
    expect(user.page.get_by_role("alert")).to_contain_text("with spaces between them")
    user.enter({"Values of C": "10 0.01 1", "Values of gamma": "0.1, 5", "Folds": "2"})
    job = submitted(user)
    expect(user.card("Search")).to_contain_text("The best is")

    trials = api.read(f"/v1/jobs/{job['id']}/trials")["items"]
    means = {(each["params"]["gamma"], each["params"]["C"]): each["mean"] for each in trials}
    expected = [[str(g), *(f"{means[g, C]:.1%}" for C in (0.01, 1, 10))] for g in (0.1, 5)]
    assert cells(user.card("Search")) == expected
    won = api.read("/v1/models/seen-search")["params"]
    title = re.compile(f"^gamma {won['gamma']:g}, C {won['C']:g}:")
    expect(user.page.locator("td.chosen")).to_have_attribute("title", title)


def test_users_text_stays_text_in_the_page_and_the_shell(visit, service, api, tmp_path):
    awkward = "it's $(touch hacked) `touch hacked` \\ ü"
    name, target = f"-{awkward} [1];.csv", f"y {awkward}"
    rows = [f"{at},{at % 3},{MARKUP if at < 4 else '<b>bold</b>'}" for at in range(8)]
    content = "\n".join([f"{MARKUP},{awkward},{target}", *rows]).encode()
    (tmp_path / name).write_bytes(content)
    planted = "main img[src=x], main b"

    user = visit(service, "/#/datasets")
    user.upload(name, content)
    user.sees_title(name)
    assert [row[0] for row in cells(user.card("Columns"))] == [MARKUP, awkward, target]
    expect(user.page.locator(planted)).to_have_count(0)
    uploaded = json.loads(run_in_shell(user.copy_curl("upload this file"), tmp_path))
    assert (uploaded["name"], uploaded["n_rows"]) == (name, 8)

    user.field("Column to predict").select_option(target)
    user.field("Model name").fill("seen-by-curl")
    job = json.loads(run_in_shell(user.copy_curl("train"), tmp_path))
    assert api.wait(job)["status"] == "succeeded"
    assert job["request"]["target"] == target
    assert [file.name for file in tmp_path.iterdir()] == [name]


def test_the_page_forbids_markup_from_strings_and_foreign_sources(visit, service, api):
    policy = api.get("/").headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy

    user = visit(service, "/#/jobs")
    attempt = (
        "() => { try { document.body.innerHTML = '<b>' } catch (error) { return error.name } }"
    )
    assert user.page.evaluate(attempt) == "TypeError"
    user.sees_title("Jobs")
    user.errors[:] = [error for error in user.errors if "TrustedHTML" not in error]
