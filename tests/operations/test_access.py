import itertools
import re
from contextvars import Context

import pytest
import sqlalchemy as sa

from app.db.engine import connect
from app.db.tables import models
from tests.contract.examples import in_console_order
from tests.operations import strangers
from tests.service import THREE_POINTS, Client, problem, until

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
    cluster.serve(api_key=made["write"], default_model="three-points")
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


@pytest.fixture
def teams(cluster, keys):
    """Clients of the workspace `default`, and of a new one."""
    made = cluster.call("keys", "create", "--scope", "write", "--workspace", "second").stdout
    first, second = (
        Client(base_url=cluster.url, headers=bearer(key), timeout=120)
        for key in (keys["write"], made.strip())
    )
    with first, second:
        yield first, second


def test_a_second_workspace_neither_sees_nor_changes_the_first_on_any_route(teams):
    first, second = teams
    document = first.read("/openapi.json")
    examples = [*in_console_order(document)]
    before_deleting = [each for each in examples if each.method != "delete"]
    assert all(each.send(first).is_success for each in before_deleting)
    dataset = first.upload(b"x1,x2,y\n3,3,1\n4,3,1\n1,1,-1", name="private-rows")
    job = {"dataset": dataset["id"], "model": "private-model"}
    once = {"Idempotency-Key": "once", "Prefer": "wait=100"}
    first.ok("POST", "/v1/jobs", json=job, headers=once)
    first.predict("/v1/models/private-model", [[4, 4]])
    assert "private-model" in first.get("/metrics").text

    def all_of_the_first():
        reads = (each for each in examples if each.method == "get" and each.path.startswith("/v"))
        return [each.send(first).content for each in reads if not each.path.endswith(".svg")]

    before = all_of_the_first()
    ids = {*strangers.ID.findall(b"".join(before).decode(errors="replace"))}
    references = [
        dataset["id"],
        "private-rows",
        "private-model",
        first.read("/v1/jobs/latest")["id"],
    ]

    # While it is empty, every path names something that is not there. An import makes its own.
    for example in (each for each in examples if each.operation["operationId"] != "import_model"):
        for place in example.places:
            assert example.send(second).status_code == 404, example.path
            if place in ("id", "ref", "name"):
                for reference in references:
                    assert example.send(second, {place: reference}).status_code == 404

    # It then does all that the first did, under the same names.
    for example in before_deleting:
        reply = example.send(second)
        assert reply.is_success, (example.path, reply.text)
        assert "private-" not in reply.text
        assert not ids & {*strangers.ID.findall(reply.text)}

    # No field tells the first's things from those that do not exist.
    not_found = set()
    for example, reference in itertools.product(before_deleting, references[::2]):
        absent = reference[:-1] + "x"
        theirs, nobodys = (strangers.in_fields(document, example, r) for r in (reference, absent))
        for (field, one), (_, other) in zip(theirs, nobodys, strict=True):
            reply, usual = example.send(second, **one), example.send(second, **other)
            assert reply.status_code == usual.status_code, (example.path, field, reply.text)
            if reply.status_code == 404:
                assert reply.text.replace(reference, absent) == usual.text
                not_found.add(field)
    assert not_found >= {"dataset", "validation.holdout", "warm_start", "models"}
    guarded = {"version": 1, "if_better_on": dataset["id"]}
    problem(
        second.put("/v1/models/three-points/aliases/new", json=guarded), 404, "dataset-not-found"
    )

    assert all(each.send(second).is_success for each in examples if each.method == "delete")
    own = second.ok("POST", "/v1/jobs", json=job | {"dataset": THREE_POINTS}, headers=once)
    assert own["model"] == "private-model@1"
    assert all_of_the_first() == before


def test_keys_are_never_shown_again_and_revoking_reaches_a_running_server(cluster, keys):
    listing = cluster.call("keys", "list").stdout
    stored = b"".join(file.read_bytes() for file in cluster.folder.iterdir()) + listing.encode()
    assert not any(key.encode() in stored for key in keys.values())

    (key_id,) = (line.split()[0] for line in listing.splitlines() if "\tread\t" in line)
    assert cluster.call("keys", "revoke", key_id).returncode == 0
    until(lambda: cluster.client.get("/v1/jobs", headers=bearer(keys["read"])).status_code == 401)


def test_a_statement_outside_any_workspace_fails(cluster, keys):
    """So a new route or thread cannot see every workspace by forgetting to name one."""
    with connect(cluster.database_url).connect() as connection:
        for statement in (models.select(), models.delete(), models.update().values(name="x")):
            with pytest.raises((LookupError, sa.exc.StatementError), match="workspace"):
                Context().run(connection.execute, statement)
