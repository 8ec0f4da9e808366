"""Records a release in tests/fixtures/releases: its interface, what it stores, what it answers.

git worktree add --detach ../release COMMIT
python -m tests.contract.releases.record ../release
"""

import contextlib
import gzip
import json
import math
import os
import sqlite3
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from tests.contract.releases.questions import KEY, ask, save
from tests.service import Deployment, Postgres
from tests.shared import ROOT

HERE, COUNT = Path(__file__).parent, 36


def tree(k):
    kind, noise = k % 3, math.sin(k * k + 1)
    return {
        "size": None if k == 5 else round(kind + noise, 3),
        "colour": ["red", "green", "grün"][(kind + (k % 4 == 0)) % 3],
        "seen": f"{13 + k % 15}/0{1 + k % 5}/2024",
        "wet": k % 2 == 0,
        "share": 1 + k % 3 / 2,
        "height": round(10 * kind + 5 * noise + k / 7, 2),
        "kind": ["ash", "beech", "oak"][kind],
        "tall": kind + noise / 2 + math.cos(k) > 1,
    }


TREES = [*map(tree, range(COUNT))]
POINTS = [[round(math.sin(k**1.5), 3), round(2 * math.cos(k * k), 3)] for k in range(COUNT)]
SIDES = [1 if a + b > 0 else -1 for a, b in POINTS]
GRAM = [[a * c + b * d for c, d in POINTS] for a, b in POINTS]
LIBSVM_MODEL = (
    "svm_type c_svc\nkernel_type rbf\ngamma 0.5\nnr_class 2\ntotal_sv 2\nrho 0.1\nlabel 1 -1\n"
    "nr_sv 1 1\nSV\n1 1:1 2:1\n-1 1:-1\n"
)
FILES = {
    "trees": "\n".join(
        ";".join("" if value is None else str(value) for value in row)
        for row in [TREES[0], *map(dict.values, TREES)]
    ),
    "points": json.dumps({"X": POINTS, "y": SIDES}),
    "gram": json.dumps({"X": GRAM, "y": SIDES}),
    "sparse": "\n".join(
        f"{k % 3} {1 + k % 3}:{a} {4 + k % 9}:{b} 90:{k / 9:.2f}" for k, (a, b) in enumerate(POINTS)
    ),
}
ROWS = {
    "trees": [tree(40), tree(41) | {"size": None}, tree(42) | {"colour": "blue"}],
    "points": [[0.5, 0.25], [-1, 0.5], [0, -2]],
    "gram": GRAM[:3],
    "sparse": [{"x1": 0.5, "x90": 1}, {"x3": -1, "x7": 2}],
}


def job(dataset, target=None, params=None, **rest):
    """So tight a `tol` leaves one solution, whatever steps a later solver takes."""
    if dataset == "trees":
        rest["columns"] = ["size", "colour", "seen", "wet"]
    if target:
        rest["target"] = target
    return {"dataset": dataset, "params": {"tol": 1e-9, **(params or {})}, **rest}


STORED = {
    "classes": job("trees", "kind", {"probability": True}, validation={"folds": 3}),
    "flags": job("trees", "tall", {"kernel": "linear", "class_weight": "balanced"}, weight="share"),
    "heights": job("trees", "height", {"kernel": "poly", "coef0": 1}, task="regression"),
    "tube": job("trees", "height", {"kernel": "laplacian", "nu": 0.4}, task="regression"),
    "strangers": job("trees", params={"nu": 0.2}, task="novelty", scaling="minmax"),
    "hard": job("points", params={"kernel": "linear", "margin": "hard"}),
    "sigmoid": job("points", params={"kernel": "sigmoid", "gamma": 0.1}),
    "searched": job("points", search={"C": [0.1, 10]}, validation={"folds": 3}),
    "precomputed": job("gram", params={"kernel": "precomputed"}),
    "sparse": job("sparse", params={"nu": 0.3}),
    "turned": job(
        "trees",
        "tall",
        {"probability": True, "class_weight": "balanced"},
        transforms={"seen": "cycles", "size": "quantile"},
    ),
    "worded": job("trees", "kind", text=["colour"]),
    "curved": job("trees", "tall", {"kernel": "rbf"}, text=["colour"], threshold={"score": 0.2}),
}
RUNNING = job(
    "trees", "tall", search={"C": [0.3, 1, 3], "gamma": [0.1, 1]}, validation={"folds": 3}
)
QUEUED = {
    "plain": job("trees", "tall", {"probability": True}),
    "validated": job("trees", "height", task="regression", validation={"folds": 4, "seed": 7}),
    "grid": job("sparse", search={"kernel": ["linear", "rbf"]}, validation={"folds": 2}),
    "automatic": job("points", search="auto", validation={"folds": 2}),
    "warm": job("trees", "kind", {"C": 3}, warm_start="classes@champion"),
}
# What differs between two runs of one job, and between a model and its imported copy.
OF_A_RUN = ["created_at", "started_at", "finished_at", "seconds", "iterations", "attempts"]
OF_A_RUN += ["fit_seconds", "kkt_violation", "relative_gap", "size_bytes", "bytes"]
OF_A_COPY = ["model", "name", "model_name", "id", "aliases", "job", "created_at", "dataset"]


def about_model(name, request):
    """Paths, each with a body to post or None."""
    path, rows = f"/v1/models/{name}", ROWS[request["dataset"]]
    chances = "&include=probabilities" * request["params"].get("probability", False)
    yield path, None
    yield f"{path}/predict?include=scores{chances}", {"X": rows}
    yield f"{path}/inputs", None
    yield f"{path}/boundaries", None
    yield f"{path}/support-vectors?limit=4", None
    yield f"{path}/invocations", {"inputs": rows}
    if request.get("task") != "novelty":
        yield f"{path}/evaluate", {"dataset": request["dataset"]}


def about_stored_model(name, request):
    yield from about_model(name, request)
    path, rows = f"/v1/models/{name}", ROWS[request["dataset"]]
    yield f"{path}/explain", {"X": rows[:1], "top": 2}
    yield f"/v2/models/{name}", None
    if request["params"].get("kernel") == "linear":
        yield f"{path}/weights", None
    if request["dataset"] == "points":
        tensor = {"name": "X", "shape": [3, 2], "datatype": "FP64", "data": rows}
        yield f"/v2/models/{name}/infer", {"id": "1", "inputs": [tensor]}


def answers(api, questions, without=()):
    return [[path, body, ask(api, path, body, without)] for path, body in questions]


def store(api, folder):
    """Datasets, finished jobs and their models, and each model's file."""
    questions, files = [], {}
    for name, content in FILES.items():
        api.upload(content.encode(), name=name)
        questions += [(f"/v1/datasets/{name}", None), (f"/v1/datasets/{name}/rows?limit=6", None)]
    for name, request in STORED.items():
        ended = api.run(**request, model=name)
        assert ended["status"] == "succeeded", ended
        questions += [(f"/v1/jobs/{ended['id']}{part}", None) for part in ("", "/trials")]
    hard = {"kernel": "linear", "margin": "hard"}
    failed = api.run("trees", target="kind", columns=["size"], params=hard)
    assert failed["status"] == "failed", failed
    questions.append((f"/v1/jobs/{failed['id']}", None))
    api.ok("POST", "/v1/models/imported/versions", content=LIBSVM_MODEL)
    api.ok("PUT", "/v1/models/classes/aliases/champion", json={"version": 1})
    questions += [("/v1/models/classes@champion", None), ("/v1/models/classes/versions", None)]
    for name, request in (STORED | {"imported": job("points")}).items():
        own = [*about_stored_model(name, request)]
        questions += own
        files[name] = answers(api, own, OF_A_COPY)
        native = api.get(f"/v1/models/{name}/export?format=native").raise_for_status()
        (folder / f"{name}.widemargin.gz").write_bytes(gzip.compress(native.content, mtime=0))
    return answers(api, questions), files


def interrupt(deployment, server):
    """Kills the service with a search half done, and other jobs behind it. Returns their ids."""
    api = deployment.client
    ids = {"running": api.submit(**RUNNING, model="running")["id"]}
    while not api.read(f"/v1/jobs/{ids['running']}")["progress"]["trials_done"]:
        pass
    for process in server.children(recursive=True):
        if process.ppid() != server.pid:  # the worker's fit process
            process.suspend()
    ids |= {name: api.submit(**request, model=name)["id"] for name, request in QUEUED.items()}
    statuses = [api.read(f"/v1/jobs/{id}")["status"] for id in ids.values()]
    assert statuses == ["running"] + ["queued"] * len(QUEUED), statuses
    deployment.kill(server)
    return ids


def back_up(deployment, folder):
    if deployment.database_url.startswith("postgresql"):
        dump = ["pg_dump", "-Fc", "-f", folder / "postgresql.dump", deployment.database_url]
        subprocess.run(dump, check=True)
        return
    copy = deployment.folder / "copy"
    sqlite3.connect(deployment.folder / "widemargin.db").execute("VACUUM INTO ?", [str(copy)])
    (folder / "sqlite.db.gz").write_bytes(gzip.compress(copy.read_bytes(), mtime=0))


def record_database(deployment, folder):
    api, server = deployment.client, deployment.serve(api_key=KEY)
    api.headers["Authorization"] = f"Bearer {KEY}"
    save(folder / "openapi.json.gz", api.read("/openapi.json"))
    stored, files = store(api, folder)
    save(folder / "files.json.gz", files)
    ids = interrupt(deployment, server)
    back_up(deployment, folder)

    deployment.serve(worker_timeout=2)
    questions = []
    for name, id in ids.items():
        assert api.wait({"id": id})["status"] == "succeeded"
        questions += [(f"/v1/jobs/{id}{part}", None) for part in ("", "/trials?limit=200")]
        questions += about_model(name, QUEUED.get(name, RUNNING))
    recorded = {"stored": stored, "jobs": ids, "finished": answers(api, questions, OF_A_RUN)}
    save(folder / f"{deployment.database_url.partition(':')[0]}.json.gz", recorded)


def main(checkout):
    release = tomllib.loads((checkout / "pyproject.toml").read_text())["project"]["version"]
    folder = ROOT / "tests" / "fixtures" / "releases" / release
    folder.mkdir(parents=True)
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    printed = subprocess.check_output([sys.executable, HERE / "interface.py"], env=environment)
    save(folder / "interface.json.gz", json.loads(printed))
    with contextlib.closing(Postgres()) as postgres:
        for url in (postgres.new_database(), None):
            with (
                tempfile.TemporaryDirectory() as scratch,
                Deployment(scratch, url, inherited=environment) as deployment,
            ):
                record_database(deployment, folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
