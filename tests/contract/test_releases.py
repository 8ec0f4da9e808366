"""Today's code against what tests/contract/releases/record.py saved of each release."""

import gzip

import pytest

from tests.contract.releases import interface, losses
from tests.contract.releases.questions import KEY, ask, load
from tests.operations.test_stored_formats import restore
from tests.shared import ROOT

FOLDERS = sorted((ROOT / "tests" / "fixtures" / "releases").iterdir())
# On purpose, each with its upgrade step in CHANGELOG.md.
CHANGED = ["POST /v1/jobs body.task's default was 'classification', and is None"]
CHANGED += ["POST /v1/models/{ref}/explain.query by's default was 'vectors', and is None"]

pytestmark = pytest.mark.parametrize("release", FOLDERS, ids=lambda folder: folder.name)


def require_none(found):
    lines = [line for line in found if line not in CHANGED]
    assert not lines, "\n".join(lines)


def changes(api, recorded):
    for path, body, then in recorded:
        yield from losses.in_answer(then, ask(api, path, body), path)


def test_the_openapi_document_has_lost_nothing(release, local):
    require_none(losses.in_openapi(load(release / "openapi.json.gz"), local.read("/openapi.json")))


def test_commands_and_settings_have_lost_nothing(release):
    require_none(losses.in_interface(load(release / "interface.json.gz"), interface.interface()))


@pytest.mark.usually_on("postgresql")
def test_its_database_answers_as_it_did_and_its_jobs_end_with_as_good_a_model(release, deployment):
    api, kind = deployment.client, deployment.database_url.partition(":")[0]
    then = load(release / f"{kind}.json.gz")
    restore(release, deployment)
    deployment.serve(job_history_days=36_500)  # or its finished jobs would be deleted as too old
    api.headers["Authorization"] = f"Bearer {KEY}"
    for id in then["jobs"].values():
        assert api.wait({"id": id})["status"] == "succeeded"
    require_none(changes(api, then["stored"]))
    for path, body, answer in then["finished"]:
        if path.endswith("/evaluate"):  # today's defaults may make another model of the request
            before, now = answer["metrics"], ask(api, path, body)["metrics"]
            metric = "r2" if "r2" in before else "accuracy"
            assert now[metric] >= before[metric] - 0.06, path


def test_its_model_files_answer_as_they_did(release, local):
    found, prefix = [], f"of-{release.name.replace('.', '-')}"
    for name, recorded in load(release / "files.json.gz").items():
        content = gzip.decompress((release / f"{name}.widemargin.gz").read_bytes())
        local.ok("POST", f"/v1/models/{prefix}-{name}/versions", content=content)
        for path, body, then in recorded:
            if not path.endswith("/evaluate"):  # a file comes without its dataset
                copy = path.replace("/models/", f"/models/{prefix}-", 1)
                found += losses.in_answer(then, ask(local, copy, body), path)
    require_none(found)
