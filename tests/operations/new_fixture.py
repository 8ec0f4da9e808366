"""Saves what this release stores as the next folder of tests/fixtures, or as the one named."""

import contextlib
import gzip
import json
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from tests.service import Deployment, Postgres
from tests.shared import ROOT

KEY = "fixture-key-for-tests-only"
ROWS = [
    {"size": 0.5, "colour": "red", "seen": "2024-01-15"},
    {"size": None, "colour": "green", "seen": "2024-03-20"},
]


def trees():
    random, lines = np.random.default_rng(0), ["size,colour,seen,kind"]
    for row in range(45):
        size = "" if row == 5 else f"{row % 3 + random.normal(0.5, 0.5):.2f}"
        seen = f"2024-0{row % 3 + 1}-{random.integers(10, 29)}"
        lines.append(
            f"{size},{random.choice(['red', 'green'])},{seen},{['ash', 'beech', 'oak'][row % 3]}"
        )
    return "\n".join(lines).encode()


def fill(deployment, folder):
    """Leaves the service stopped, with a job in its queue."""
    api, server = deployment.client, deployment.serve(api_key=KEY)
    api.headers["Authorization"] = f"Bearer {KEY}"
    api.upload(trees(), name="trees")
    api.upload(b"1 1:1\n2 1:2 3:1\n3 1:3\n", name="sparse")
    job = {"dataset": "trees", "target": "kind", "model": "trees", "params": {"probability": True}}
    model = api.train(**job, validation={})
    api.ok("PUT", "/v1/models/trees/aliases/champion", json={"version": 1})
    line = api.train("sparse", model="line", task="regression")
    cut = {"X": [[x] for x in range(20)], "y": [x > 9 for x in range(20)]}
    api.train(cut, model="cut", threshold={"score": 0.9}, validation={"holdout": 0.4})
    (folder / "trees.widemargin").write_bytes(api.get(f"{model}/export?rows=true").content)
    cut_rows = {"X": [[10], [13], [19]]}
    answers = {
        "key": KEY,
        "X": ROWS,
        "trees": api.predict(model, ROWS, "scores", "probabilities"),
        "line": api.predict(line, [{"x1": 1}])["predictions"],
        "rows": api.read("/v1/datasets/trees/rows", limit=6)["items"],
        "support": api.read(f"{model}/support-vectors", limit=2)["items"],
        "replies": [
            [method, path, body, api.ok(method, path, json=body)]
            for method, path, body in [
                ("GET", "/v1/models/cut/held-out?limit=0", None),
                ("POST", "/v1/models/cut/predict", cut_rows),
            ]
        ],
    }
    deployment.kill(server)
    server = deployment.serve(workers=0)
    api.submit(**job, validation={"holdout": 0.2})
    deployment.kill(server)
    return answers


def main(name):
    folder = ROOT / "tests" / "fixtures" / name
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, contextlib.closing(Postgres()) as postgres:
        with Deployment(scratch, postgres.new_database()) as deployment:
            fill(deployment, folder)
            dump = ["pg_dump", "-Fc", "-f", folder / "postgresql.dump", deployment.database_url]
            subprocess.run(dump, check=True)
        with Deployment(scratch) as deployment:
            (folder / "answers.json").write_text(json.dumps(fill(deployment, folder)) + "\n")
            sqlite3.connect(f"{scratch}/widemargin.db").execute(
                "VACUUM INTO ?", [f"{scratch}/copy"]
            )
            (folder / "sqlite.db.gz").write_bytes(gzip.compress(Path(scratch, "copy").read_bytes()))


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else str(1 + len([*ROOT.glob("tests/fixtures/[0-9]*")])))
