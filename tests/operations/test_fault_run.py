"""Jobs under seeded random kills. `FAULT_JOBS=200` gives the long form."""

import collections
import contextlib
import os
import random
import time

import psutil

from tests.operations.faults import children, have_ended
from tests.service import slow_job, until

JOBS = int(os.environ.get("FAULT_JOBS", 20))
JOBS_A_KILL = 5


def test_no_job_is_lost_or_doubled(cluster):
    chance, api = random.Random(JOBS), cluster.client
    slow, ids, kills = slow_job(), {}, collections.Counter()
    server = cluster.serve(workers=2)
    dataset = api.ok("POST", "/v1/datasets", json=slow["dataset"])["id"]
    kinds = [
        {"params": {"C": 0.01}},
        {"params": slow["params"], "time_limit": 0.5},
        {"params": {"gamma": 0.1}, "search": {"C": [0.001, 0.01]}, "validation": {"folds": 2}},
    ]
    requests = {
        f"model-{number}": {"dataset": dataset, "model": f"model-{number}", **chance.choice(kinds)}
        for number in range(JOBS)
    }

    def submit(name):
        reply = api.post("/v1/jobs", json=requests[name], headers={"Idempotency-Key": name})
        assert ids.setdefault(name, reply.json()["id"]) == reply.json()["id"]

    victims = ["fitter", "worker", "api", "everything"]
    for number, name in enumerate(requests, 1):
        submit(name)
        if number % JOBS_A_KILL:
            continue
        time.sleep(chance.uniform(0, 0.5))
        if kills.total() % len(victims) == 0:
            chance.shuffle(victims)
        kills[victim := victims[kills.total() % len(victims)]] += 1
        if victim in ("api", "everything"):
            family = server.children(recursive=True)
            server.kill() if victim == "api" else cluster.kill(server)
            until(lambda family=family: have_ended(family))
            server = cluster.serve(workers=2)
            submit(name)  # as a client would, that cannot know whether it was heard
        else:
            worker = chance.choice(until(lambda server=server: children(server)))
            with contextlib.suppress(psutil.NoSuchProcess):
                (worker if victim == "worker" else until(lambda w=worker: children(w))[0]).kill()
        api.wait({"id": ids[name]})

    ended = [api.wait({"id": job_id}) for job_id in ids.values()]
    assert [(job["status"], job["model"]) for job in ended] == [
        ("succeeded", f"{name}@1") for name in requests
    ]
    assert api.read("/v1/jobs")["total"] == JOBS
    models = api.read("/v1/models", limit=10_000)["items"]
    assert sorted((m["name"], m["version"]) for m in models) == sorted((n, 1) for n in requests)
    retried = sum(job["attempts"] > 1 for job in ended)
    assert retried, "no kill met a running job"
    print(f"{JOBS} jobs, {dict(kills)} kills, {retried} jobs retried")
