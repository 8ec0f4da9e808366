"""Jobs under seeded random faults. `FAULT_JOBS=1000` gives the long form."""

import collections
import contextlib
import os
import random
import time

import psutil
import pytest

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
    rows = {name: values[:3000] for name, values in slow["dataset"].items()}
    dataset = api.ok("POST", "/v1/datasets", json=rows)["id"]
    batches = f"{api.train(dataset, temporary=True)}/batches"
    api.ok("PUT", f"{batches.partition('@')[0]}/aliases/kept", json={"version": 1})
    kinds = [
        {"params": {"C": 0.01}},
        {"params": slow["params"], "time_limit": 0.5},
        {"params": {"gamma": 0.1}, "search": {"C": [0.001, 0.01]}, "validation": {"folds": 2}},
        {"params": {"cells": 250}},
        None,  # a batch
    ]
    requests = {f"job-{number}": chance.choice(kinds) for number in range(JOBS)}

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
            assert api.wait({"id": ids[name]})["status"] == "succeeded", (fault, name)

    ended = api.read("/v1/jobs", limit=10_000)["items"]
    assert sorted(job["id"] for job in ended) == sorted(ids.values())
    models = api.read("/v1/models", limit=10_000)["items"]
    outputs = api.read("/v1/datasets", limit=10_000)["items"][:-1]
    made = [(each["name"], each["version"]) for each in models]
    made += [(each["name"], each["n_rows"]) for each in outputs]
    assert sorted(made) == sorted((name, 1 if kind else 3000) for name, kind in requests.items())
    retried = sum(job["attempts"] > 1 for job in ended)
    print(f"{JOBS} jobs, {dict(collections.Counter(faults))} faults, {retried} jobs retried")
