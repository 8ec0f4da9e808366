"""The default limits, met by a server that may take only 600 MB more than it has before a test."""

import gzip
import socket

import pytest

from tests.operations import extremes
from tests.service import THREE_POINTS, Deployment, problem


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("limits")) as own:
        yield own, extremes.serve_model(own)


@pytest.fixture
def capped(running):
    own, server = running
    extremes.cap(server)
    return own


def test_an_upload_is_counted_after_decompression(capped):
    bomb = gzip.compress(b"1,2\n" * (1 << 22)) * 65
    detail = problem(capped.client.post("/v1/datasets", content=bomb), 413, "too-large")
    assert "1,073,741,824 bytes" in detail
    assert "WIDEMARGIN_MAX_UPLOAD_BYTES" in detail


def test_a_declared_size_is_refused_before_the_body_is_sent(capped):
    with socket.create_connection(("127.0.0.1", capped.port)) as line:
        line.sendall(b"POST /v1/datasets HTTP/1.1\r\nHost: localhost\r\n")
        line.sendall(b"Content-Length: %d\r\n\r\n" % (2**30 + 1))
        assert line.recv(1000).startswith(b"HTTP/1.1 413")


@pytest.mark.parametrize("path", ["/v1/models/m/predict", "/v1/jobs"])
def test_a_streamed_body_is_counted_as_it_comes(capped, path):
    reply = capped.client.post(path, content=(b" " * (1 << 20) for _ in range(65)))
    assert "WIDEMARGIN_MAX_BODY_BYTES" in problem(reply, 413, "too-large")


@pytest.mark.parametrize(
    ("content", "setting"),
    [
        (lambda: b"1,2\n" * 10_000_200, "MAX_ROWS"),
        (lambda: b"1 1:1\n" * 10_000_001, "MAX_ROWS"),
        (lambda: b"1 1:1\n-1 10000001:1\n", "MAX_FEATURES"),
        (lambda: b'{"X": ' + b"[" * 1_000_000, "MAX_JSON_DEPTH"),
    ],
    ids=["rows", "sparse rows", "features", "nesting"],
)
def test_a_dataset_past_a_limit_is_refused_by_its_name(capped, content, setting):
    reply = capped.client.post("/v1/datasets", content=content())
    assert f"WIDEMARGIN_{setting}" in problem(reply, 422)


CASES = extremes.cases(4)


@pytest.mark.parametrize("name", CASES)
def test_an_extreme_input_is_read_or_refused_by_its_cause(capped, name):
    for route, body in CASES[name].bodies():
        extremes.check(CASES[name], capped.client.post(route, content=body))


def test_ten_million_sparse_features_train(capped):
    dataset = capped.client.upload(b"1 1:1\n-1 10000000:1\n")["id"]
    model = capped.client.train(dataset)
    reply = capped.client.ok("POST", f"{model}/predict", content=b"0 10000000:1\n")
    assert reply["predictions"] == [-1]


@pytest.mark.parametrize(
    ("job", "setting"),
    [
        (
            {"dataset": {"X": [[i] for i in range(2002)], "y": [i // 2 for i in range(2002)]}},
            "MAX_CLASSES",
        ),
        (
            {
                "dataset": {"X": [[i] for i in range(10)], "y": [0, 1] * 5},
                "search": {name: list(range(1, 101)) for name in ("C", "gamma", "coef0")},
            },
            "MAX_CANDIDATES",
        ),
    ],
)
def test_a_job_past_a_limit_is_refused_by_its_name(capped, job, setting):
    assert f"WIDEMARGIN_{setting}" in problem(capped.client.post("/v1/jobs", json=job), 422)


@pytest.mark.parametrize("new_database", ["postgresql"], indirect=True)
def test_a_full_queue_is_refused_until_a_job_leaves_it(deployment):
    deployment.serve(workers=0, max_queued_jobs=2)
    api = deployment.client
    first, _ = api.submit(), api.submit()
    reply = api.post("/v1/jobs", json={"dataset": THREE_POINTS})
    assert "WIDEMARGIN_MAX_QUEUED_JOBS" in problem(reply, 429, "queue-full")
    assert reply.headers["retry-after"]
    api.ok("POST", f"/v1/jobs/{first['id']}/cancel")
    assert api.submit()["status"] == "queued"
