"""The service behind nginx, and in front of PgBouncer."""

import json

import httpx
import pytest

from tests.proxies import nginx, pgbouncer
from tests.service import THREE_POINTS, Client, Deployment, problem, until

KEY = "a-key-of-sixteen-characters"


@pytest.fixture(scope="module")
def proxied(tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("proxied"), root_path="/svm", api_key=KEY) as own:
        own.serve()
        with nginx(own.port) as port, Client(base_url=f"http://127.0.0.1:{port}/svm") as client:
            client.headers["Authorization"], client.timeout = f"Bearer {KEY}", 120
            yield own, client


def test_links_lead_back_through_the_prefix(proxied):
    own, api = proxied
    accepted = api.post("/v1/jobs", json={"dataset": THREE_POINTS})
    link = api.base_url.join(accepted.headers["location"])
    with api.stream("GET", f"{link}/events") as events:
        *_, last = (line for line in events.iter_lines() if line.startswith("data:"))
    model = f"/v1/models/{json.loads(last.removeprefix('data:'))['model']}"

    assert api.predict(model, [[4, 4]])["predictions"] == [1]
    assert api.get("/v1/models/").headers["location"] == str(api.base_url.join("v1/models"))
    assert api.read("/openapi.json")["servers"] == [{"url": "/svm"}]
    assert set(api.get("/v2/models/none").json()) == {"error"}
    for path in ("/svm/v1/models", "/v1/models"):  # a proxy may pass the prefix on, or not
        assert own.client.get(path, headers=api.headers).status_code == 200
        problem(own.client.get(path), 401)


@pytest.mark.parametrize("path", ["/health/live", "/health/ready", "/v2/health/ready"])
def test_health_answers_head_without_a_key(proxied, path):
    reply = proxied[1].head(path, headers={"Authorization": ""})
    assert (reply.status_code, reply.content) == (200, b"")


def test_forwarded_headers_count_from_a_trusted_proxy_alone(proxied):
    own, api = proxied
    for address, client, scheme in (
        ("127.0.0.1", "192.0.2.7", "https"),
        ("127.0.0.2", "127.0.0.2", "http"),
    ):
        headers = {
            "X-Forwarded-For": "192.0.2.7",
            "X-Forwarded-Proto": "https",
            "X-Request-ID": address,
        }
        with Client(transport=httpx.HTTPTransport(local_address=address)) as direct:
            reply = direct.get(f"{own.url}/v1/jobs/", headers={**api.headers, **headers})
        assert reply.headers["location"].startswith(f"{scheme}://")
        line = until(lambda a=address: [e for e in own.logged() if e.get("request_id") == a])[0]
        assert line["client"] == client


def test_jobs_run_through_pgbouncer_in_its_stricter_mode(postgres, tmp_path):
    with pgbouncer(postgres.port) as port:
        url = postgres.new_database().replace(f":{postgres.port}/", f":{port}/")
        with Deployment(tmp_path, url) as own:
            assert own.call("migrate").returncode == 0  # as docs/deployment.md asks
            own.serve()
            for _ in range(7):  # past the count at which the driver would prepare statements
                assert own.client.predict(own.client.train(), [[4, 4]])["predictions"] == [1]
            assert {line["level"] for line in own.logged()} == {"info"}
