"""Metrics, logs, housekeeping, and servers that share a database."""

import json

import pytest
from prometheus_client.parser import text_string_to_metric_families

from app.db.engine import connect
from app.db.tables import jobs
from tests.service import THREE_POINTS, Deployment, until

pytestmark = pytest.mark.usually_on("postgresql")


def samples(api):
    families = text_string_to_metric_families(api.get("/metrics").text)
    return {
        (sample.name, *(value for _, value in sorted(sample.labels.items()))): sample.value
        for family in families
        for sample in family.samples
    }


def test_metrics_count_requests_jobs_and_workers(api):
    before = samples(api)
    api.predict(api.train(), [[4, 4]])
    after, route = samples(api), "/v1/models/{ref}/predict"
    for name in (
        ("widemargin_requests_total", "POST", route, "200"),
        ("widemargin_request_seconds_count", "POST", route),
        ("widemargin_jobs_total", "succeeded"),
        ("widemargin_fit_seconds_count",),
    ):
        assert after[name] == before.get(name, 0) + 1
    assert (after["widemargin_live_workers",], after["widemargin_queue_depth",]) == (1, 0)


def test_logs_lead_from_a_request_to_its_job(service):
    headers = {"X-Request-ID": "follow-me", "Prefer": "wait=100"}
    reply = service.client.post("/v1/jobs", json={"dataset": THREE_POINTS}, headers=headers)
    assert reply.headers["x-request-id"] == "follow-me"

    def messages(**ids):
        lines = map(json.loads, service.log.read_text().splitlines())
        return {line["message"] for line in lines if ids.items() <= line.items()}

    job_id = reply.json()["id"]
    assert messages(request_id="follow-me", job_id=job_id) == {"job accepted"}
    until(lambda: {"task started", "task ended"} <= messages(job_id=job_id))


def test_a_second_server_follows_changes_and_its_worker_clears_old_jobs(service, tmp_path):
    api = service.client
    old, new = api.run(model="followed"), api.run(model="unrelated")
    with connect(service.database_url).begin() as connection:
        connection.execute(jobs.update().where(jobs.c.id == old["id"]).values(finished_at=1))

    with Deployment(tmp_path, service.database_url) as other:
        server = other.serve("--api-processes", "2")
        until(lambda: api.get(f"/v1/jobs/{old['id']}").status_code == 404)
        assert api.read(f"/v1/jobs/{new['id']}") == new

        def answering(reference):
            reply = other.client.post(f"/v1/models/{reference}/predict", json={"X": [[4, 4]]})
            return reply.json().get("model")

        assert answering("followed") == "followed@1"
        api.train(model="followed")
        until(lambda: answering("followed") == "followed@2")
        for version in (2, 1):
            api.ok("PUT", "/v1/models/followed/aliases/champion", json={"version": version})
            until(lambda v=version: answering("followed@champion") == f"followed@{v}")
        api.ok("DELETE", "/v1/models/followed@2")
        until(lambda: answering("followed@2") is None)
        server.terminate()
        assert server.wait() == 0
    assert api.read("/health/ready")["workers"] == 1
