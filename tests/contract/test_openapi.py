"""The OpenAPI document against the service that it describes."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.service import Deployment

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance"


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    folder = tmp_path_factory.mktemp("contract")
    with Deployment(folder, default_model="three-points") as deployment:
        deployment.serve()
        yield deployment


@pytest.fixture(scope="module")
def document(own):
    return own.client.read("/openapi.json")


def in_console_order(document):
    operations = [
        (method, path, operation)
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
    ]
    sections = [tag["name"] for tag in document["tags"]]
    return sorted(operations, key=lambda each: sections.index(each[2]["tags"][0]))


def bodies(document, operation):
    """As options of a request. The console starts with the first type, so that has an example."""
    for place, (kind, body) in enumerate(operation["requestBody"]["content"].items()):
        name = body["schema"].get("$ref", "").rpartition("/")[2]
        schema = document["components"]["schemas"].get(name, {})
        example = body.get("example") or schema.get("examples", [None])[0]
        assert example or place
        if example:
            yield kind, {"json" if kind == "application/json" else "content": example}


def test_every_route_is_described_and_its_examples_succeed_from_the_top(own, document):
    for method, path, operation in in_console_order(document):
        assert operation["summary"]
        assert any(code.startswith("2") for code in operation["responses"])
        given = {"path": {}, "query": {}, "header": {}}
        for parameter in operation.get("parameters", []):
            if "example" in parameter:
                given[parameter["in"]][parameter["name"]] = parameter["example"]
        sent = bodies(document, operation) if "requestBody" in operation else [("text/plain", {})]
        for kind, body in sent:
            headers = given["header"] | {"Content-Type": kind}
            url = path.format(**given["path"])
            reply = own.client.request(method, url, params=given["query"], headers=headers, **body)
            assert reply.is_success, (method, path, reply.text)
            assert str(reply.status_code) in operation["responses"]


def test_schemathesis_finds_no_fault_and_no_reply_outside_the_schema(own):
    own.client.train(model="three-points")
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{own.url}/openapi.json"]
    command += ["--checks", f"{CHECKS},response_schema_conformance", "--phases", "examples,fuzzing"]
    command += ["--seed", "0", "--max-examples", "8", "--suppress-health-check", "all"]
    command += ["--exclude-method", "DELETE"]  # the other routes would then find nothing
    run = subprocess.run(command, cwd=own.folder, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-5000:]
