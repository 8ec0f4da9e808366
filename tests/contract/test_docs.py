"""The commands, links and settings that the README and the docs give."""

import os
import re
import shutil
import subprocess

import pytest

from app.config import Config
from tests.service import Deployment, until
from tests.shared import ROOT, program, shared

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def curl_blocks(page):
    blocks = re.findall(r"(?s)```sh\n(.*?)```", page.read_text())
    return [block for block in blocks if "curl" in block]


@pytest.fixture(scope="module")
def follow(tmp_path_factory):
    """Runs a page's commands in a folder that has nothing but the examples, against `make run`."""
    program("jq")
    folder = tmp_path_factory.mktemp("clone")
    (folder / "examples").symlink_to(ROOT / "examples")
    (folder / ".curlrc").write_text("fail-with-body\n")
    options = {"cwd": folder, "env": os.environ | {"CURL_HOME": str(folder)}, "text": True}

    def run(page):
        for block in curl_blocks(page):
            here = block.replace(":8000", f":{service.port}").replace(" 2000000 ", " 40000 ")
            printed = subprocess.check_output(["bash", "-eo", "pipefail", "-c", here], **options)
            for shown in re.findall(r"(?m)^# (.*)$", block):
                assert shown in printed, block
        assert not service.client.read("/v1/jobs", status="failed")["items"]

    with Deployment(folder, command="make") as service:
        service.start("-C", ROOT, "run", f"ARGS=--port {service.port}")
        until(lambda: service.live_workers() == 1, 300)
        run(PAGES[0])  # the other pages use its model
        # The page on exchange speaks of the reader's own files from LIBSVM.
        shutil.copy(shared("data/models/svmguide1.model"), folder / "train.model")
        (folder / "train.range").write_text("x\n-1 1\n1 0 300\n2 0 600\n3 -1 1\n4 0 200\n")
        yield run


@pytest.mark.parametrize("page", [*filter(curl_blocks, PAGES[1:])], ids=lambda page: page.name)
def test_every_command_succeeds_and_prints_what_is_shown(follow, page):
    follow(page)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)$", target.read_text().lower())
            assert anchor.replace("-", " ") in headings


def test_every_setting_is_documented():
    page = (ROOT / "docs" / "operations.md").read_text()
    assert [name for name in Config.model_fields if f"`{name.upper()}`" not in page] == []


def test_the_design_names_every_folder_and_the_readme_every_page():
    design, readme = (ROOT / "docs" / "design.md").read_text(), PAGES[0].read_text()
    sources = [*ROOT.glob("[a-z]*/*.py"), *ROOT.glob("app/**/*.py"), *ROOT.glob("solver/**/*.py")]
    folders = {path.parent.name for path in sources}
    assert [name for name in folders if not re.search(rf"[`/]{name}[`/]", design)] == []
    assert [page for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in readme] == []
