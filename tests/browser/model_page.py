"""What the tests of a model's page share."""

import re

from playwright.sync_api import expect


def open_model(visit, service, model, tab="quality"):
    """`model` is its path in the API."""
    user = visit(service, f"/#{model.removeprefix('/v1')}?tab={tab}")
    expect(user.page.get_by_role("navigation", name="This model")).to_be_visible()
    user.settle()
    return user


def open_tab(user, title):
    user.page.get_by_role("navigation", name="This model").get_by_role("link", name=title).click()
    user.settle()


def choose(user, label, name, content):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
    user.page.get_by_label(label).set_input_files(file)


def downloaded(user, button):
    with user.page.expect_download() as download:
        user.press(button)
    return download.value


def as_csv(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)]).encode()


def assert_whole(user):
    """Nothing failed to load, no value is a hole, and nothing sticks out of the window."""
    expect(user.page.get_by_role("alert")).to_have_count(0)
    assert not re.search(r"\b(null|undefined|NaN|object)\b", user.page.inner_text("main"))
    width = user.page.viewport_size["width"]
    assert user.page.evaluate("document.documentElement.scrollWidth") <= width
