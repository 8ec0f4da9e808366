import re

import numpy as np
from playwright.sync_api import expect

from tests.browser.visitor import ON_SQLITE, as_number, frozen
from tests.service import slow_job, until

pytestmark = ON_SQLITE

LISTS = ("/v1/datasets", "/v1/jobs", "/v1/models")
WIDTH, HEIGHT = 6, 4.5


def on_screen(user, x, y):
    box = user.page.get_by_role("application").bounding_box()
    return box["x"] + box["width"] * x / WIDTH, box["y"] + box["height"] * (1 - y / HEIGHT)


def drawn(user, selector):
    """The visible points of a drawn line, in the field's own units."""
    numbers = re.findall(r"-?[\d.]+", user.page.locator(f".board {selector}").get_attribute("d"))
    x, down = np.array(numbers, float).reshape(-1, 2).T / 120
    visible = (x >= 0) & (x <= WIDTH) & (down >= 0) & (down <= HEIGHT)
    assert visible.sum() > 10
    return x[visible], HEIGHT - down[visible]


def test_the_margin_follows_the_points(visit, service):
    user = visit(service, "/#/playground?hard")
    expect(user.fact("Score")).to_have_text("0.5 x₁ + 0.5 x₂ − 2")
    for line, total in [(".margin.negative", 2), (".boundary", 4), (".margin.positive", 6)]:
        np.testing.assert_allclose(sum(drawn(user, line)), total, atol=0.01)

    user.page.mouse.click(*on_screen(user, 2, 2))
    expect(user.fact("Margin width")).to_have_text("1.41")
    np.testing.assert_allclose(sum(drawn(user, ".boundary")), 5, atol=0.01)

    user.page.mouse.down()
    user.page.mouse.move(*on_screen(user, 1.5, 1.5), steps=4)
    user.page.mouse.up()
    expect(user.fact("Margin width")).to_have_text("2.12")
    user.page.reload()
    expect(user.fact("Margin width")).to_have_text("2.12")

    user.page.mouse.click(*on_screen(user, 1.5, 1.5))
    expect(user.fact("Support vectors")).to_have_text("2 of 3")
    user.page.get_by_role("application").press("ArrowLeft")
    user.page.keyboard.press("Enter")
    expect(user.fact("Support vectors")).to_contain_text("of 4")


def test_settings_move_the_margin_and_leave_nothing_behind(visit, service, api):
    before = [api.read(each)["total"] for each in LISTS]
    user = visit(service, "/#/playground?set=blobs")
    narrow = as_number(user.fact("Margin width").inner_text())
    user.field("C").press("Home")
    user.settle()
    assert as_number(user.fact("Margin width").inner_text()) > 2 * narrow

    user.page.get_by_text("XOR").click()
    user.page.get_by_text("Hard margin").click()
    user.settle()
    expect(user.fact("Misclassified")).to_have_text("0")
    user.page.get_by_text("Linear").click()
    expect(user.page.get_by_role("alert")).to_contain_text("Not separable")
    assert user.page.locator(".ring.conflict").count() >= 3
    user.press("Clear")
    expect(user.page.get_by_role("status")).to_contain_text("Add a point of each class")

    assert [api.read(each)["total"] for each in LISTS] == before
    name = next(each.post_data_json["model"] for each in user.requests if each.url.endswith("jobs"))
    assert api.get(f"/v1/models/{name}").status_code == 404


def test_mistakes_are_counted_from_predictions_while_a_long_job_runs(visit, service, api):
    long = api.submit(**slow_job())
    try:
        until(lambda: api.read(f"/v1/jobs/{long['id']}")["status"] == "running")
        fitters = [each for worker in service.processes[0].children() for each in worker.children()]
        with frozen(fitters):  # the long job then holds its worker at no cost
            xor = "1_1_1~3_3_1~1_3_-1~3_1_-1"  # every score is 0, so all four get one class
            user = visit(service, f"/#/playground?kernel=linear&points={xor}")
            expect(user.fact("Misclassified")).to_have_text("2")
            assert api.read(f"/v1/jobs/{long['id']}")["status"] == "running"
    finally:
        api.post(f"/v1/jobs/{long['id']}/cancel")
