"""Someone at the workbench, and a record of all that their browser asked for and complained of."""

import contextlib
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
        page.on("console", self._note)

    def _note(self, line):
        # The training form asks whether a name is taken, and 404 is the usual answer. It also has
        # half-made requests checked.
        is_free_name = line.location["url"].endswith("/versions?limit=1") and "404" in line.text
        is_preview = line.location["url"].endswith("/jobs/check") and "422" in line.text
        if line.type == "error" and not (is_free_name or is_preview):
            self.errors.append(line.text)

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

    def drop(self, files):
        """`files` maps names to bytes."""
        transfer = self.page.evaluate_handle("new DataTransfer()")
        add = "(it, [name, bytes]) => it.items.add(new File([new Uint8Array(bytes)], name))"
        for name, content in files.items():
            transfer.evaluate(add, [name, list(content)])
        self.page.dispatch_event("main", "drop", {"dataTransfer": transfer})

    def control(self, label):
        """As `field`, but it may be in a closed section."""
        return self.page.get_by_label(label, exact=True).and_(self.page.locator(":enabled"))

    def enter(self, values):
        """Sets each labelled control, after opening its section."""
        for label, value in values.items():
            control = self.control(label)
            expect(control).to_be_attached()
            is_select, is_closed = control.evaluate("it => [!!it.options, !it.checkVisibility()]")
            if is_closed:
                control.locator("xpath=ancestor::details/summary").click()
            if isinstance(value, bool):
                control.set_checked(value)
            elif is_select:
                control.select_option(value)
            else:
                control.fill(value)

    def train(self, target, model, **choices):
        self.enter({"Column to predict": target, "Model name": model, **choices})
        self.press("Train")

    def follow(self, name):
        self.page.get_by_role("link", name=name, exact=True).click()

    def open_trained(self, model):
        """A quick job leads straight to its model, and a slower one to its own page."""
        link = self.page.get_by_role("link", name="Open the model")
        title = self.page.get_by_role("heading", level=1, name=f"{model}@")
        expect(link.or_(title)).to_be_visible()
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


@contextlib.contextmanager
def frozen(processes):
    for process in processes:
        process.suspend()
    try:
        yield
    finally:
        for process in processes:
            process.resume()


def cells(table):
    """The text of a table's body, row by row."""
    expect(table.locator("tbody tr").first).to_be_visible()
    return [row.locator("th, td").all_inner_texts() for row in table.locator("tbody tr").all()]


def as_number(text):
    return float(text.replace("−", "-").replace(",", "").removesuffix("%"))
