"""The protocols on a service of their own, which has keys."""

import contextlib
import sqlite3
from functools import partial
from importlib.metadata import version

import httpx
import numpy as np
import pytest
import tritonclient.http as triton
from kserve import InferInput, InferRequest

from tests.app.protocols.test_kserve_client import call
from tests.app.protocols.test_mlflow_client import scoring_client
from tests.service import Deployment

ROW = [triton.InferInput("X", [1, 2], "FP64").set_data_from_numpy(np.array([[4.0, 3.0]]))]
INVOKE = {"url": "/v1/models/keyed/invocations", "json": {"inputs": [[4, 3]]}}


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    """The service, and the headers with a key of the scope `predict`."""
    with Deployment(tmp_path_factory.mktemp("keyed"), default_model="keyed@1") as own:
        own.serve()
        own.client.train(model="keyed")
        key = own.call("keys", "create", "--scope", "predict").stdout.strip()
        headers = {"Authorization": f"Bearer {key}"}
        own.client.ok("GET", "/v2/models/keyed/ready", headers=headers)
        yield own, headers


def test_the_kserve_client_with_a_key(keyed):
    service, headers = keyed
    request = InferRequest("keyed", [InferInput("X", [1, 2], "FP64", [4, 3])])
    assert call(service, "infer", request, "keyed", headers=headers).outputs[0].data == [1]
    assert call(service, "is_server_ready")
    with pytest.raises(httpx.HTTPStatusError, match=r"^The API key is missing"):
        call(service, "infer", request, "keyed")


def test_tritonclient_with_a_key(keyed):
    service, headers = keyed
    with triton.InferenceServerClient(f"127.0.0.1:{service.port}") as client:
        assert client.get_model_metadata("keyed", headers=headers)["versions"] == ["1"]
        # `infer` adds its own headers to those that it is given.
        assert client.infer("keyed", ROW, headers=headers.copy()).as_numpy("predict") == [1]
        with pytest.raises(triton.InferenceServerException, match=r"401.*key is missing"):
            client.infer("keyed", ROW)


def test_invocations_with_a_key(keyed):
    service, headers = keyed
    assert service.client.post(**INVOKE, headers=headers).json()["predictions"] == [1]
    assert service.client.post(**INVOKE).status_code == 401


@pytest.mark.parametrize("path", ["", "/v1/models/keyed"])
def test_mlflows_client_gives_its_key_as_a_password(keyed, path):
    service, headers = keyed
    key, port = headers["Authorization"].split()[1], f"{service.port}{path}"
    client = scoring_client(f"key:{key}@127.0.0.1", port)
    client.ping()
    assert client.get_version() == version("widemargin")
    assert client.invoke(np.array([[4, 3], [0, 0]]))["predictions"] == [1, -1]
    for host in ("127.0.0.1", "key:wrong@127.0.0.1"):
        stranger = scoring_client(host, port)
        for request in (stranger.ping, stranger.get_version, partial(stranger.invoke, [[4, 3]])):
            with pytest.raises(Exception, match="error code 401"):
                request()


def test_a_password_serves_only_to_predict(keyed):
    service, headers = keyed
    password = "key", headers["Authorization"].split()[1]
    assert service.client.get("/v1/models/keyed/versions", auth=password).status_code == 401
    assert service.client.get("/v1/models/keyed/versions", headers=headers).status_code == 403
    for damaged in (b"Basic", b"Basic a", b"Basic \xe9"):
        assert service.client.get("/ping", headers={"Authorization": damaged}).status_code == 401


def test_a_cached_model_is_not_looked_up_again(keyed):
    service, headers = keyed
    with (
        contextlib.closing(sqlite3.connect(service.folder / "widemargin.db")) as database,
        triton.InferenceServerClient(f"127.0.0.1:{service.port}") as client,
    ):
        database.execute("ALTER TABLE models RENAME TO hidden")
        try:
            assert service.client.get("/v2/models/keyed", headers=headers).is_server_error
            assert client.infer("keyed", ROW, headers=headers.copy()).as_numpy("predict") == [1]
            assert service.client.post(**INVOKE, headers=headers).json()["predictions"] == [1]
        finally:
            database.execute("ALTER TABLE hidden RENAME TO models")
