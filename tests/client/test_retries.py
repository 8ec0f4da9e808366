"""The real service, behind a way that loses replies and turns requests back."""

import time
from email.utils import formatdate

import httpx
import pytest

from tests.service import Deployment
from widemargin_client import Client, Problem, Unreachable, connection, jobs

pytestmark = pytest.mark.filterwarnings("ignore::widemargin_client.ServiceWarning")

ROWS = [{"x": x, "y": x > 2} for x in (0, 1, 4, 5)]


class Way(httpx.HTTPTransport):
    """Each request whose path ends in a key of `faults` meets the next of that list."""

    def __init__(self):
        super().__init__()
        self.faults, self.most_bytes = {}, None

    def handle_request(self, request):
        waiting = self.faults.get(request.url.path.rpartition("/")[2])
        fault = waiting.pop(0) if waiting else None
        if self.most_bytes and len(request.read()) > self.most_bytes:
            return httpx.Response(413, text="<h1>Too large</h1>")
        if fault == "refused":
            raise httpx.ConnectError("refused")
        if isinstance(fault, httpx.Response):
            request.read()
            return fault
        reply = super().handle_request(request)
        if fault == "lost":
            reply.read()
            raise httpx.ReadError("lost")
        return reply


@pytest.fixture
def way():
    return Way()


@pytest.fixture
def client(url, way):
    with Client(url, transport=way, retries=3) as own:
        yield own


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    class Clock(list):
        sleep, time = list.append, staticmethod(time.time)

    monkeypatch.setattr(connection, "time", clock := Clock())
    return clock


def test_a_job_or_a_batch_whose_reply_is_lost_is_made_once(client, way, local):
    before = local.read("/v1/jobs")["total"]
    way.faults = {"jobs": ["lost", "lost"], "batches": ["lost"], "predict": ["lost"]}
    model = client.train(ROWS, target="y")
    assert model.batch(ROWS).n_rows == 4
    assert model.predict(ROWS) == [False, False, True, True]
    assert local.read("/v1/jobs")["total"] == before + 2
    assert not any(way.faults.values())


def test_what_may_have_been_done_is_not_repeated(client, way, local):
    model = client.train(ROWS, target="y")
    before = local.read("/v1/datasets")["total"]
    way.faults = {"datasets": ["lost"], "live": [httpx.Response(504)], "versions": ["lost"]}
    with pytest.raises(Unreachable, match="may have been done"):
        client.upload(ROWS)
    assert local.read("/v1/datasets")["total"] == before + 1
    with pytest.raises(Problem, match="504 Gateway Timeout"):
        model.promote("live")
    with pytest.raises(Unreachable, match="may have been done"):
        client.clean_up(model.name, keep=0)


def test_an_upload_that_never_arrived_is_sent_again_whole_after_the_pause_asked(
    client, way, pauses
):
    later = formatdate(time.time() + 40, usegmt=True)
    busy = [httpx.Response(429, headers={"Retry-After": wish}) for wish in ("7", later)]
    way.faults = {"datasets": ["refused", *busy]}
    assert list(client.upload(ROWS).rows()) == ROWS
    assert (pauses[0] < 1, pauses[1], 7 < pauses[2] <= 40) == (True, 7, True)


def test_retries_end_and_a_refusal_or_a_long_wait_gets_none(client, way, pauses):
    way.faults = {"models": [httpx.Response(503, headers={"Retry-After": "3600"})]}
    with pytest.raises(Problem, match="503"):
        client.models()
    with pytest.raises(Problem) as caught:
        client.model("absent?x#y")
    assert (caught.value.status, caught.value.code, pauses) == (404, "model-not-found", [])
    way.faults = {"models": ["refused"] * 5}
    with pytest.raises(Unreachable, match="refused"):
        client.models()
    assert len(pauses) == 3


@pytest.fixture
def clock(monkeypatch):
    """The time of `wait`, which passes only while it pauses."""

    class Clock(list):
        sleep, monotonic = list.append, lambda self: sum(self)

    monkeypatch.setattr(jobs, "time", own := Clock())
    return own


def test_wait_rides_out_an_outage_for_as_long_as_its_timeout_allows(client, way, clock):
    job = client.submit(ROWS, "y", model="patient")
    outage = ["refused", "lost", *map(httpx.Response, (502, 503, 504))] * 20
    way.faults = {job.id: outage, "patient@1": ["refused"] * 20}
    with pytest.raises(TimeoutError, match="may still be running"):
        job.wait(timeout=30)
    assert sum(clock) == 31
    assert job.wait(timeout=None).predict(ROWS) == [False, False, True, True]
    assert not any(way.faults.values())


def test_a_wrong_address_or_a_refusal_is_not_waited_out(client, way, clock):
    way.faults = {"datasets": ["refused"] * 5}
    with pytest.raises(Unreachable):
        client.train(ROWS, "y")
    job = client.submit(ROWS, "y")
    way.faults = {job.id: [httpx.Response(401)]}
    with pytest.raises(Problem, match="401"):
        job.wait()
    assert clock == []


def test_a_job_is_waited_for_across_a_real_restart(tmp_path):
    with Deployment(tmp_path) as own, Client(own.url, timeout=None, retries=0) as client:
        process = own.serve(workers=0)
        job = client.submit(ROWS, "y")
        own.kill(process)
        own.start("serve", "--port", str(own.port), "--workers", "1")
        assert job.wait(180).predict(ROWS) == [False, False, True, True]


def test_a_lower_limit_on_bodies_is_found_by_halving(client, way):
    model = client.train(ROWS, target="y")
    way.most_bytes = 100
    assert model.predict(ROWS * 10) == [False, False, True, True] * 10
    way.most_bytes = 5
    with pytest.raises(Problem, match="413"):
        model.predict(ROWS)
