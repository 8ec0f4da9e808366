"""The commands, links and settings that the README and the docs give."""

import os
import re
import shutil
import subprocess

import pytest

from app.config import Config
from tests.service import Deployment, until
from tests.shared import ROOT, shared, unavailable

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
USERS_FILES = {
    "penguins.csv": "tables/penguins.csv",
    "bank.csv.gz": "tables/bank-additional.csv.gz",
    "train.model": "models/svmguide1.model",
}


def curl_blocks(page):
    blocks = re.findall(r"(?s)```sh\n(.*?)```", page.read_text())
    return [block for block in blocks if "curl" in block]


def test_make_run_then_every_curl_command_succeeds_and_prints_what_is_shown(tmp_path):
    shutil.which("jq") or unavailable("jq is not installed")
    for name, source in USERS_FILES.items():
        shutil.copy(shared(f"data/{source}"), tmp_path / name)
    (tmp_path / "train.range").write_text("x\n-1 1\n1 0 300\n2 0 600\n3 -1 1\n4 0 200\n")
    (tmp_path / ".curlrc").write_text("fail-with-body\n")
    options = {"cwd": tmp_path, "env": os.environ | {"CURL_HOME": str(tmp_path)}, "text": True}

    with Deployment(tmp_path, command="make") as service:
        service.start("-C", ROOT, "run", f"ARGS=--port {service.port}")
        until(lambda: service.live_workers() == 1, 300)
        blocks = [block for page in PAGES for block in curl_blocks(page)]
        assert len(blocks) > 8
        for block in blocks:
            script = ["bash", "-eo", "pipefail", "-c", block.replace(":8000", f":{service.port}")]
            printed = subprocess.check_output(script, **options)
            for shown in re.findall(r"(?m)^# (.*)$", block):
                assert shown in printed, block
        assert service.client.read("/v1/jobs", status="succeeded")["total"] > 4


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
