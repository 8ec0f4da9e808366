"""The OpenAPI document against the service that it describes."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.contract.examples import in_console_order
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


def test_every_route_is_described_and_its_examples_succeed_from_the_top(own, document):
    for example in in_console_order(document):
        assert example.operation["summary"]
        reply = example.send(own.client)
        assert reply.is_success, (example.method, example.path, reply.text)
        assert str(reply.status_code) in example.operation["responses"]


def test_schemathesis_finds_no_fault_and_no_reply_outside_the_schema(own):
    own.client.train(model="three-points")
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{own.url}/openapi.json"]
    command += ["--checks", f"{CHECKS},response_schema_conformance", "--phases", "examples,fuzzing"]
    command += ["--seed", "0", "--max-examples", "8", "--suppress-health-check", "all"]
    command += ["--exclude-method", "DELETE"]  # the other routes would then find nothing
    run = subprocess.run(command, cwd=own.folder, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-5000:]
