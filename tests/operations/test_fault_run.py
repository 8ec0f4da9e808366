"""Jobs under seeded random faults. `FAULT_JOBS=1000` gives the long form."""

import collections
import contextlib
import os
import random
import time

import psutil
import pytest

import widemargin
from tests.operations.faults import children, have_ended
from tests.service import slow_job, until

JOBS = int(os.environ.get("FAULT_JOBS", 15))
JOBS_A_FAULT = 5
FAULTS = {"fitter": 6, "worker": 4, "frozen fitter": 4, "frozen worker": 2, "api": 1, "all": 1}


def strike(fault, cluster, server, chance):
    """The server that runs afterwards."""
    if fault in ("api", "all"):
        family = server.children(recursive=True)
        server.kill() if fault == "api" else cluster.kill(server)
        for process in family:  # or one that is frozen could not notice
            with contextlib.suppress(psutil.NoSuchProcess):
                process.resume()
        until(lambda: have_ended(family))
        return cluster.serve(workers=2)
    with contextlib.suppress(psutil.NoSuchProcess):
        worker = chance.choice(until(lambda: children(server)))
        for victim in [worker] if fault.endswith("worker") else children(worker):
            victim.suspend() if fault.startswith("frozen") else victim.kill()
    return server


@pytest.mark.usually_on("postgresql")
def test_no_job_is_lost_doubled_or_stuck(cluster):
    chance, api = random.Random(JOBS), cluster.client
    slow, ids = slow_job(), {}
    server = cluster.serve(workers=2)
    X = slow["dataset"]["X"][:3000]
    rows = {"X": X, "y": [int(x[0] > 0.5) ^ (chance.random() < 0.25) for x in X]}
    dataset = api.ok("POST", "/v1/datasets", json=rows)["id"]
    batches = f"{api.train(dataset, temporary=True, validation=False)}/batches"
    api.ok("PUT", f"{batches.partition('@')[0]}/aliases/kept", json={"version": 1})
    kinds = [
        {"params": {"C": 0.1}},
        {"params": slow["params"], "time_limit": 0.5},
        {"params": {"gamma": 0.1}, "search": {"C": [0.01, 0.1]}, "validation": {"folds": 2}},
        {"params": {"cells": 250}},
        None,  # a batch
    ]
    requests = {f"job-{number}": chance.choice(kinds) for number in range(JOBS)}

    probes, undisturbed = rows["X"][:20], {}

    def check(name):
        """Its result is that of the same request with no fault."""
        ended, kind = api.wait({"id": ids[name]}), requests[name]
        if kind and "time_limit" in kind:  # how far it comes depends on the machine
            if ended["status"] == "failed":
                assert ended["error"]["type"] == "/problems/time-limit"
                del requests[name]
            else:
                assert api.read(f"/v1/models/{name}")["certificate"]["dual"] > 0
            return
        assert ended["status"] == "succeeded", ended
        if kind is None:
            found = api.read(f"/v1/datasets/{name}/rows", limit=20)["items"]
            direct = api.predict(batches.removesuffix("/batches"), probes)["predictions"]
            assert [row["prediction"] for row in found] == direct
            return
        if str(kind) not in undisturbed:
            undisturbed[str(kind)] = widemargin.train(rows["X"], rows["y"], **kind).scores(probes)
        scores = api.predict(f"/v1/models/{name}", probes, "scores")["scores"]
        assert scores == pytest.approx(undisturbed[str(kind)], abs=0.01)
        assert (
            sum((score > 0) == (x[0] > 0.5) for score, x in zip(scores, probes, strict=True)) > 14
        )

    def submit(name):
        path, own = (
            ("/v1/jobs", {"model": name, **kind})
            if (kind := requests[name])
            else (batches, {"name": name})
        )

        def accepted():
            reply = api.post(
                path, json={"dataset": dataset, **own}, headers={"Idempotency-Key": name}
            )
            return reply.status_code != 503 and reply.json()["id"]

        assert ids.setdefault(name, job_id := until(accepted)) == job_id

    faults = chance.sample([*FAULTS], min(len(FAULTS), JOBS // JOBS_A_FAULT))
    faults += chance.choices([*FAULTS], [*FAULTS.values()], k=JOBS // JOBS_A_FAULT - len(faults))
    names = list(requests)
    for fault, first in zip(faults, range(0, JOBS, JOBS_A_FAULT), strict=True):
        for name in (group := names[first : first + JOBS_A_FAULT]):
            submit(name)
        time.sleep(chance.uniform(0, 0.3))
        server = strike(fault, cluster, server, chance)
        for name in group:
            submit(name)  # as a client would, that cannot know whether it was heard
            check(name)

    ended = api.read("/v1/jobs", limit=10_000)["items"]
    assert sorted(job["id"] for job in ended) == sorted(ids.values())
    models = api.read("/v1/models", limit=10_000)["items"]
    outputs = api.read("/v1/datasets", limit=10_000)["items"][:-1]
    made = [(each["name"], each["version"]) for each in models]
    made += [(each["name"], each["n_rows"]) for each in outputs]
    assert sorted(made) == sorted((name, 1 if kind else 3000) for name, kind in requests.items())
    retried = sum(job["attempts"] > 1 for job in ended)
    print(f"{JOBS} jobs, {dict(collections.Counter(faults))} faults, {retried} jobs retried")
