import json
import re

import pytest
from playwright.sync_api import expect

from tests.browser.visitor import ON_SQLITE, as_number, cells, run_in_shell
from tests.service import slow_job
from tests.shared import shared

pytestmark = ON_SQLITE

GENTOO = {
    "bill_length_mm": "49",
    "bill_depth_mm": "15",
    "flipper_length_mm": "220",
    "body_mass_g": "5400",
}
MARKUP = "<img src=x onerror=alert(1)>"


def penguins():
    return shared("data/tables/penguins.csv").read_bytes()


def from_upload_to_explanation(user, model):
    user.upload("penguins.csv", penguins())
    user.sees_title("penguins.csv")
    assert ["sex", "category", "11", "male · female"] in cells(user.card("Columns"))
    expect(user.page.get_by_label("Warnings")).to_contain_text("Read as missing: 'NA'")
    user.page.get_by_role("checkbox", name="year").uncheck()
    user.train("species", model)
    user.open_trained(model)

    expect(user.card("Certificate")).to_contain_text("optimal")
    assert user.card("Plot").get_by_role("img").evaluate("image => image.naturalWidth") > 0
    confusion = cells(user.card("How well it does"))
    totals = {label: sum(map(int, counts)) for label, *counts in confusion}
    assert totals == {"Adelie": 152, "Chinstrap": 68, "Gentoo": 124}
    slacks = [as_number(row[4]) for row in cells(user.card("Support vectors"))]
    assert slacks == sorted(slacks, reverse=True)
    assert slacks[0] > 1

    expect(user.field("year")).to_have_count(0)
    user.field("island").select_option("Biscoe")
    for column, value in GENTOO.items():
        user.field(column).fill(value)
    user.press("Predict and explain")
    user.settle()
    expect(user.page.locator(".verdict strong")).to_have_text("Gentoo")
    *shares, score = map(as_number, user.page.locator(".bars td.numeric").all_inner_texts())
    assert len(shares) == 8
    assert sum(shares) == pytest.approx(score, abs=0.005)


def test_from_upload_to_explanation(visit, service):
    user = visit(service, "/#/datasets")
    from_upload_to_explanation(user, "seen-penguins")

    user.page.reload()
    user.sees_title("seen-penguins@1")
    user.settle()
    with user.page.expect_download() as download:
        user.press("Download")
    exported = service.client.get("/v1/models/seen-penguins/export").content
    assert download.value.path().stat().st_size == len(exported)

    user.page.set_viewport_size({"width": 360, "height": 700})
    assert user.page.evaluate("document.documentElement.scrollWidth") <= 360
    for section, entry in [("Jobs", "seen-penguins"), ("Models", "seen-penguins@1")]:
        user.page.get_by_role("navigation").get_by_role("link", name=section).click()
        user.sees_title(section)
        expect(user.page.get_by_role("link", name=entry, exact=True)).to_be_visible()


def test_with_an_api_key(visit, deployment, tmp_path):
    deployment.serve()
    key = deployment.call("keys", "create", "--scope", "write").stdout.strip()
    deployment.client.get("/v1/models", headers={"Authorization": f"Bearer {key}"})
    user = visit(deployment, "/#/datasets")
    user.expected_statuses = {401}
    dialog = user.page.get_by_role("dialog")
    dialog.get_by_label("API key").fill("not-the-key")
    user.press("Use this key")
    expect(dialog).to_contain_text("unknown or revoked")
    dialog.get_by_label("API key").fill(key)
    user.press("Use this key")

    from_upload_to_explanation(user, "penguins")

    command = user.copy_curl("predict")
    assert key not in command
    assert not any(key in request.url for request in user.requests)
    reply = json.loads(run_in_shell(command, tmp_path, WIDEMARGIN_API_KEY=key))
    assert reply["predictions"] == ["Gentoo"]


def test_a_dropped_file_can_be_read_again_with_a_guess_corrected(visit, service, api):
    user = visit(service, "/#/models")
    user.sees_title("Models")
    transfer = user.page.evaluate_handle("new DataTransfer()")
    transfer.evaluate(r"it => it.items.add(new File(['zip,y\n101,a\n205,b\n'], 'zips.csv'))")
    user.page.dispatch_event("main", "drop", {"dataTransfer": transfer})
    user.sees_title("zips.csv")
    assert cells(user.card("Columns"))[0][:2] == ["zip", "number"]

    user.page.get_by_text("Correct how the file was read").click()
    user.field("Column to retype").select_option("zip")
    user.field("Its type").select_option("category")
    user.press("Read again")

    expect(user.card("Columns").locator("tbody tr").first).to_contain_text("category")
    (kept,) = [each for each in api.read("/v1/datasets")["items"] if each["name"] == "zips.csv"]
    assert kept["columns"][0]["type"] == "category"


def test_refusals_and_failures_give_their_reasons(visit, service, api):
    user = visit(service, "/#/datasets")
    user.expected_statuses = {404, 422}
    alert = user.page.get_by_role("alert")
    user.upload("broken.libsvm", b"1 1:2 2:3\n-1 1:1 1:4\n")
    expect(alert).to_contain_text(re.compile("line 2", re.IGNORECASE))

    xor = {"X": [[0, 0], [1, 1], [0, 1], [1, 0]], "y": [0, 0, 1, 1]}
    job = api.run(xor, params={"kernel": "linear", "margin": "hard"})
    user.go(f"/#/jobs/{job['id']}")
    expect(alert).to_contain_text("Not separable")

    user.go("/#/models/never-trained")
    expect(alert).to_contain_text("There is no model 'never-trained'")


def test_a_running_job_draws_its_violation_and_can_be_cancelled(visit, service, api):
    job = api.submit(**slow_job())
    try:
        user = visit(service, f"/#/jobs/{job['id']}")
        trace = user.page.get_by_role("img", name="The violation").locator("polyline")
        expect(trace).to_have_attribute("points", re.compile(r"^([\d.]+,[\d.]+ ){2}"))
        user.press("Cancel")
        expect(user.card("Progress")).to_contain_text("It was cancelled")
        assert api.read(f"/v1/jobs/{job['id']}")["status"] == "cancelled"
    finally:
        api.post(f"/v1/jobs/{job['id']}/cancel")


def test_a_search_is_a_heat_map_with_the_winner_marked(visit, service, api):
    user = visit(service, f"/#/datasets/{api.upload(penguins())['id']}")
    user.field("Tuning").select_option("grid")
    user.field("Values of C").fill("1,5")
    user.train("species", "seen-search")
    expect(user.page.get_by_role("alert")).to_contain_text("with spaces between them")
    user.field("Values of C").fill("10 0.01 1")
    user.field("Values of gamma").fill("0.1, 5")
    user.press("Train")
    expect(user.page.get_by_role("link", name="Open the model")).to_be_visible()
    user.settle()

    trials = api.read(f"/v1/jobs/{user.page.url.rpartition('/')[2]}/trials")["items"]
    means = {(each["params"]["gamma"], each["params"]["C"]): each["mean"] for each in trials}
    expected = [[str(g), *(f"{means[g, C]:.1%}" for C in (0.01, 1, 10))] for g in (0.1, 5)]
    assert cells(user.card("Search")) == expected
    won = api.read("/v1/models/seen-search")["params"]
    title = re.compile(f"^gamma {won['gamma']:g}, C {won['C']:g}:")
    expect(user.page.locator("td.chosen")).to_have_attribute("title", title)


def test_users_text_stays_text_in_the_page_the_plot_and_the_shell(visit, service, api, tmp_path):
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

    user.field("Target").select_option(target)
    user.field("Model name").fill("seen-by-curl")
    job = json.loads(run_in_shell(user.copy_curl("train"), tmp_path))
    assert api.wait(job)["status"] == "succeeded"
    assert job["request"]["target"] == target

    user.train(target, "seen-markup", Kernel="linear")
    user.open_trained("seen-markup")
    user.field(MARKUP).fill("0")
    user.press("Predict and explain")
    expect(user.page.locator(".verdict")).to_have_text(f"{MARKUP} rather than <b>bold</b>")
    expect(user.page.locator(planted)).to_have_count(0)
    run_in_shell(user.copy_curl("draw the plot"), tmp_path)
    assert sorted(file.name for file in tmp_path.iterdir()) == [name, "plot.svg"]

    user.go("/v1/models/seen-markup/plot.svg")
    expect(user.page.locator("text", has_text="<b>bold</b>").first).to_be_visible()
    expect(user.page.locator("img, b")).to_have_count(0)


@pytest.mark.parametrize("kind", ["regression", "novelty", "imported"])
def test_other_kinds_of_model_show_whole(visit, service, api, kind):
    X = [[at, at % 4] for at in range(20)]
    if kind == "imported":
        content = shared("data/models/iris.svmmodel").read_bytes()
        api.ok("POST", "/v1/models/seen-imported/versions", content=content)
    else:
        dataset = {"X": X} | ({"y": [a * b for a, b in X]} if kind == "regression" else {})
        api.train(dataset, task=kind, model=f"seen-{kind}")

    user = visit(service, f"/#/models/seen-{kind}")
    user.sees_title(f"seen-{kind}@1")
    user.settle()

    card, text = {
        "regression": ("How well it does", "RMSE"),
        "novelty": ("How well it does", "inside share"),
        "imported": ("Certificate", "nothing can be proved"),
    }[kind]
    expect(user.card(card)).to_contain_text(text)
    expect(user.card("Plot").get_by_role("img")).to_be_visible()
    expect(user.card("Try a row")).to_contain_text("Score")
    assert not re.search(r"\b(null|undefined|NaN|object)\b", user.page.inner_text("main"))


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
