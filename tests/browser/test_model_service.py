"""Using a model: files, new data, versions and imports."""

import csv
import gzip

import pytest
from playwright.sync_api import expect

from tests.browser.model_page import as_csv, choose, downloaded, open_model, open_tab
from tests.browser.visitor import ON_SQLITE, cells
from tests.shared import shared

pytestmark = ON_SQLITE


def sizes(shift=0, b=0):
    rows = [(at + shift, at % 3 + b, "large" if at >= 20 else "small") for at in range(40)]
    return as_csv("a,b,size", rows)


@pytest.fixture(scope="module")
def model(api):
    dataset = api.upload(sizes())["id"]
    return api.train(dataset, target="size", columns=["a", "b"], model="used-sizes")


def saved_rows(user):
    download = downloaded(user, "Download the predictions")
    return download.suggested_filename, list(csv.DictReader(download.path().open()))


def test_a_dropped_file_comes_back_with_each_prediction_in_its_row(visit, service, api, model):
    user = open_model(visit, service, model, "export")
    datasets = api.read("/v1/datasets", limit=0)["total"]
    user.drop({"new.csv": b"id;b;a\n007;1;2\n008;1;forty\n;;\n009;0;38\n010;0;9000\n"})
    card = user.card("Predict a file")
    expect(card).to_contain_text("2 rows could not be read")
    expect(card).to_contain_text("Row 1, column 'a': 'forty'")
    assert cells(card)[0] == ["small", "small", "007", "1", "2"]

    name, rows = saved_rows(user)
    assert name == "new by used-sizes@1.csv"
    assert list(rows[0]) == [
        *("id", "b", "a", "prediction", "probability_large", "probability_small"),
        *("set", "unfamiliar", "error"),
    ]
    assert [(row["id"], row["prediction"], bool(row["error"])) for row in rows[:4]] == [
        ("007", "small", False),
        ("008", "", True),
        ("", "", True),
        ("009", "large", False),
    ]
    assert [row["unfamiliar"] for row in rows] == ["", "", "", "", "a"]
    assert api.read("/v1/datasets", limit=0)["total"] == datasets

    user.expected_statuses = {422}
    user.drop({"bare.csv": b"many,b\n38,0\n"})
    expect(card.get_by_role("alert")).to_contain_text("The model needs 'a'")
    user.press("Header row: No")
    expect(card).to_contain_text("bare.csv · 2 rows")


def test_a_large_file_goes_through_a_batch_that_outlives_a_reload(visit, service, api, model):
    sent = [(f"{at:0400}", at % 2 * 39, 1) for at in range(3000)]
    sent[5] = (sent[5][0], "forty", 1)
    user = open_model(visit, service, model, "predict")
    choose(user, "Drop a file", "many.csv", as_csv("code,a,b", sent))
    expect(user.card("Predict a file")).to_contain_text("1 row could not be read")
    assert "many.csv" not in api.get("/v1/datasets", params={"limit": 1000}).text

    user.page.reload()
    _, rows = saved_rows(user)
    assert any(each.url.endswith("/batches") for each in user.requests)
    answers = {0: "small", 39: "large", "forty": ""}
    assert [(row["code"], row["a"], row["prediction"]) for row in rows] == [
        (code, str(a), answers[a]) for code, a, _ in sent
    ]


def test_figures_never_stay_under_another_dataset_or_class(visit, service, api, model):
    same, moved = (api.upload(sizes(shift), name="week.csv")["id"] for shift in (0, 30))
    user = open_model(visit, service, model, "new-data")
    card, drift = user.card("Evaluate"), user.card("Drift")
    names = card.get_by_role("option", name="week.csv").all_text_contents()
    assert len(set(names)) == 2

    card.get_by_label("Dataset").select_option(same)
    user.press("Evaluate")
    expect(card).to_contain_text("It was trained on rows of this dataset")
    expect(card.get_by_role("heading", level=3)).to_have_text(f"Training score on {names[1]}")
    expect(card).to_contain_text("those of the class small")
    card.get_by_label("Dataset").select_option(moved)
    expect(user.fact("accuracy")).to_have_count(0)
    card.get_by_label("Class").select_option(label="large")
    user.press("Evaluate")
    expect(card).to_contain_text("those of the class large")
    metrics = api.ok("POST", f"{model}/evaluate", json={"dataset": moved, "positive": "large"})
    expect(user.fact("precision")).to_have_text(f"{metrics['metrics']['precision']:.1%}")

    drift.get_by_label("Dataset").select_option(moved)
    user.press("Measure drift")
    assert [row[:2] for row in cells(drift)] == [["a", "yes"], ["b", "no"]]
    file = {"name": "today.csv", "mimeType": "text/csv", "buffer": sizes(b=9)}
    for each, title in ((drift, "1 of 2 columns drifted in today.csv"), (card, "On today.csv")):
        each.get_by_label("Use a new file").set_input_files(file)
        expect(each).to_contain_text(title)


def test_versions_are_compared_promoted_and_rolled_back(visit, service, api):
    dataset = api.upload(sizes(), name="spring.csv")["id"]
    fresh = api.upload(sizes(0.25, b=0.1))["id"]
    mixed = api.upload(sizes(0.25, b=0.1) + b"\n0,0,small")["id"]
    for column in "ba":
        api.train(dataset, target="size", columns=[column], model="rivals", validation={})
    user = open_model(visit, service, "/v1/models/rivals@1", "versions")
    user.expected_statuses = {409}
    promotion = user.card("Promote")

    def promote(version, condition=""):
        promotion.get_by_label("Version", exact=True).select_option(str(version))
        promotion.get_by_label("Only if better on").select_option(condition)
        user.press("Promote")
        user.settle()
        return api.read("/v1/models/rivals@champion")["version"]

    assert promote(1) == 1
    expect(user.page.locator(".heading")).to_contain_text("@champion")
    newer, older = cells(user.card("Versions"))
    score = api.read("/v1/models/rivals@2")["validation"]["mean"]
    assert newer[:3] == ["Version 2", "–", f"{score:.1%} accuracy"]
    assert (older[1].strip(), older[4]) == ("@champion", "spring.csv · 40 rows")

    user.card("Compare").get_by_label("Dataset").select_option(fresh)
    user.press("Compare")
    expect(user.card("Compare")).to_contain_text("rivals@2 is better on")
    user.card("Compare").get_by_label("Score by").select_option("roc_auc")
    user.press("Compare")
    expect(user.card("Compare")).to_contain_text("rivals@2, ROC AUC")

    assert promote(2, mixed) == 2
    expect(promotion).to_contain_text("Left out 1 row")
    assert promote(1, fresh) == 2
    expect(promotion).to_contain_text("The alias stays. rivals@1 is worse than rivals@2")
    user.press("Roll back to version 1")
    user.press("Roll back")
    expect(promotion).to_contain_text("@champion is version 1")
    assert api.read("/v1/models/rivals@champion")["version"] == 1
    moves = cells(promotion)
    assert [row[1] for row in moves] == ["Version 1", "Version 2", "Version 1"]
    assert "against" in moves[1][3]
    expect(promotion.get_by_role("button", name="Roll back")).to_have_count(0)

    promote(2)
    api.train(dataset, target="size", model="rivals")
    api.ok("PUT", "/v1/models/rivals/aliases/champion", json={"version": 3})
    user.press("Roll back to version 1")
    user.press("Roll back")
    expect(user.page.get_by_role("dialog")).to_contain_text("is now version 3, so it was left")
    user.press("Close")
    user.follow("Models")
    user.follow("@champion is 3")
    user.press("Delete")
    user.page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(user.page.get_by_role("alert")).to_contain_text("champion")
    expect(user.page.get_by_role("alert")).not_to_contain_text("DELETE")
    user.press("Close")
    open_tab(user, "Versions")
    user.press("Remove @champion")
    user.press("Remove")
    expect(user.page.locator(".heading")).not_to_contain_text("@champion")
    api.ok("DELETE", "/v1/models/rivals@3")


def test_an_exported_model_and_a_libsvm_one_are_imported(visit, service, api, model):
    user = open_model(visit, service, model, "export")
    native = downloaded(user, "Download").path().read_bytes()
    user.drop({"used-sizes-1.widemargin": native})
    expect(user.page.get_by_role("dialog")).to_contain_text("in place of version 1")
    user.field("Model name").fill("used-copy")
    expect(user.page.get_by_text("in place of version 1")).to_have_count(0)
    user.press("Import")
    user.sees_title("used-copy@1")

    zipped = api.get(f"{api.train()}/export", params={"format": "libsvm"}).content
    assert zipped.startswith(b"PK")
    iris = shared("data/models/iris.svmmodel").read_bytes()
    judge = """async (bytes) => (await import('./static/workbench/models/importing.js'))
        .isModelFile(new File([new Uint8Array(bytes)], 'file'))"""
    models = [zipped, gzip.compress(iris), b"\xef\xbb\xbf" + iris]
    tables = [
        b"",
        b"WIDEMARGIN,y\n1,2\n",
        b"svm_type,y\n1,2\n",
        gzip.compress(sizes()),
        b"\x1f\x8b",
    ]
    assert [user.page.evaluate(judge, list(each)) for each in models] == [True] * 3
    assert [user.page.evaluate(judge, list(each)) for each in tables] == [False] * 5

    user.go("/#/models")
    user.expected_statuses = {422}
    choose(user, "Import a model", "cut.model", iris[:200])
    user.press("Import")
    expect(user.page.get_by_role("dialog")).to_contain_text("cut.model was not imported")
    user.press("Close")
    choose(user, "Import a model", "used iris.svmmodel", iris)
    user.press("Import")
    user.sees_title("used-iris@1")

    # It has no training rows here, so its settings go to a dataset of the user's choice.
    dataset = api.upload("models/iris.svmdata")["id"]
    user.page.get_by_role("link", name="Edit and train again").click()
    user.page.get_by_role("dialog").get_by_label("Dataset").select_option(dataset)
    user.press("Continue")
    user.page.wait_for_url(f"**/datasets/{dataset}?request=*used-iris*")
    user.settle()
