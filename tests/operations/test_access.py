import re

import pytest

from tests.service import THREE_POINTS, problem, until

pytestmark = pytest.mark.usually_on("sqlite")

PUBLIC = {"/health/live", "/health/ready", "/v2/health/live", "/v2/health/ready"}
ROWS = {"X": [[4, 4]]}


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


@pytest.mark.parametrize(
    ("headers", "slug"),
    [
        ({"Host": "example.com"}, "foreign-host"),
        ({"Host": "localhost.example.com:8000"}, "foreign-host"),
        ({"Origin": "https://example.com"}, "foreign-origin"),
        ({"Origin": "http://127.0.0.1:1"}, "foreign-origin"),
        ({"Origin": "null"}, "foreign-origin"),
    ],
)
def test_without_keys_strangers_are_refused(api, headers, slug):
    problem(api.get("/v1/models", headers=headers), 403, slug)


def test_without_keys_its_own_pages_are_served(service):
    for host in ("localhost", "127.0.0.1", "[::1]"):
        own = {"Host": f"{host}:{service.port}", "Origin": f"http://{host}:{service.port}"}
        assert service.client.get("/v1/models", headers=own).status_code == 200


@pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
def test_without_keys_it_listens_on_loopback_only(deployment):
    refused = deployment.call("serve", "--host", "0.0.0.0", "--port", "0", "--workers", "0")
    assert refused.returncode == 1
    assert "keys create" in refused.stderr


@pytest.fixture(scope="module")
def keys(cluster):
    """The first comes from the setting; the others are made while the server runs."""
    made = {"write": "an operator's own first key"}
    cluster.serve(api_key=made["write"])
    for scope in ("predict", "read"):
        made[scope] = cluster.call("keys", "create", "--scope", scope).stdout.removesuffix("\n")
    job = {"dataset": THREE_POINTS, "model": "m"}
    headers = bearer(made["write"]) | {"Prefer": "wait=100"}
    assert cluster.client.ok("POST", "/v1/jobs", json=job, headers=headers)["model"] == "m@1"
    return made


def test_every_route_but_the_health_checks_needs_a_key(cluster, keys):
    api = cluster.client
    for path, operations in api.read("/openapi.json")["paths"].items():
        for method, operation in operations.items():
            for headers in ({}, bearer("wrong")):
                reply = api.request(method, re.sub(r"\{\w+\}", "1", path), headers=headers)
                assert reply.status_code == (200 if path in PUBLIC else 401), (method, path)
            assert ("security" in operation) == (path not in PUBLIC)
    assert api.get("/docs").status_code == 200
    assert api.get("/v1/models").headers["www-authenticate"] == "Bearer"


@pytest.mark.parametrize(
    ("method", "path", "body", "allowed"),
    [
        ("POST", "/v1/models/m/predict", ROWS, ["predict", "read", "write"]),
        ("POST", "/v1/models/m/explain", ROWS, ["read", "write"]),
        ("GET", "/v1/models/m/support-vectors", None, ["read", "write"]),
        ("GET", "/v1/models/m/export", None, ["read", "write"]),
        ("GET", "/metrics", None, ["read", "write"]),
        ("POST", "/v1/datasets", THREE_POINTS, ["write"]),
        ("PUT", "/v1/models/m/aliases/champion", {"version": 1}, ["write"]),
    ],
)
def test_each_scope_reaches_what_it_should(cluster, keys, method, path, body, allowed):
    for scope, key in keys.items():
        headers = bearer(key) | {"Host": "svm.example.com"}
        reply = cluster.client.request(method, path, json=body, headers=headers)
        if scope in allowed:
            assert reply.is_success, reply.text
        else:
            problem(reply, 403, "insufficient-scope")


def test_keys_are_never_shown_again_and_revoking_reaches_a_running_server(cluster, keys):
    listing = cluster.call("keys", "list").stdout
    stored = b"".join(file.read_bytes() for file in cluster.folder.iterdir()) + listing.encode()
    assert not any(key.encode() in stored for key in keys.values())

    (key_id,) = (line.split()[0] for line in listing.splitlines() if "\tread\t" in line)
    assert cluster.call("keys", "revoke", key_id).returncode == 0
    until(lambda: cluster.client.get("/v1/jobs", headers=bearer(keys["read"])).status_code == 401)
