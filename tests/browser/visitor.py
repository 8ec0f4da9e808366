"""Someone at the workbench, and a record of all that their browser asked for and complained of."""

import os
import re
import subprocess

import pytest
from playwright.sync_api import expect

# A page cannot tell which database is behind the API.
ON_SQLITE = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
_REFUSAL = re.compile(r"Failed to load resource: the server responded with a status of (\d+)")


class Visitor:
    def __init__(self, page, origin):
        self.page, self.origin = page, origin
        self.requests, self.errors = [], []
        self.expected_statuses = set()  # Chromium logs every reply that is not a success
        page.on("request", lambda request: self.requests.append(request))
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("console", lambda line: line.type == "error" and self.errors.append(line.text))

    def check_conduct(self):
        own = (f"{self.origin}/", "blob:", "data:")
        foreign = [each.url for each in self.requests if not each.url.startswith(own)]
        assert not foreign, foreign
        logged = {_status_in(error) or error for error in self.errors}
        assert logged == self.expected_statuses, self.errors

    def go(self, route):
        self.page.goto(self.origin + route)

    def settle(self):
        expect(self.page.locator("[aria-busy]")).to_have_count(0)

    def card(self, title):
        return self.page.get_by_role("region", name=title, exact=True)

    def field(self, label):
        return self.page.get_by_label(label, exact=True).filter(visible=True)

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def fact(self, name):
        return self.page.locator(f"dt:text-is('{name}') + dd")

    def sees_title(self, title):
        expect(self.page.get_by_role("heading", level=1)).to_have_text(title)

    def upload(self, name, content):
        file = {"name": name, "mimeType": "text/csv", "buffer": content}
        self.page.get_by_label("Drop a file here").set_input_files(file)

    def train(self, target, model, **choices):
        self.field("Target").select_option(target)
        self.field("Model name").fill(model)
        for label, value in choices.items():
            self.field(label).select_option(value)
        self.press("Train")

    def open_trained(self, model):
        """A quick job leads straight to its model, and a slower one to its own page."""
        link = self.page.get_by_role("link", name="Open the model")
        expect(link.or_(self.card("Certificate"))).to_be_visible()
        if link.is_visible():
            link.click()
        self.sees_title(f"{model}@1")
        self.settle()

    def copy_curl(self, purpose):
        self.press(f"Copy as curl: {purpose}")
        expect(self.page.get_by_role("dialog")).to_contain_text("Copied to the clipboard.")
        self.press("Close")
        return self.page.evaluate("navigator.clipboard.readText()")


def _status_in(error):
    refusal = _REFUSAL.match(error)
    return refusal and int(refusal[1])


def run_in_shell(command, folder, **variables):
    options = {"cwd": folder, "env": os.environ | variables, "capture_output": True, "text": True}
    return subprocess.run(["sh", "-c", command], check=True, **options).stdout


def cells(table):
    """The text of a table's body, row by row."""
    expect(table.locator("tbody tr").first).to_be_visible()
    return [row.locator("th, td").all_inner_texts() for row in table.locator("tbody tr").all()]


def as_number(text):
    return float(text.replace("−", "-").replace(",", "").removesuffix("%"))
