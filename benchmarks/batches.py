"""Two million rows scored as a batch, with and without the death of a worker."""

import io
import tempfile
import time

import numpy as np
import polars as pl

from benchmarks.harness import Table, job_for, megabytes, peak_memory, seconds, timed
from benchmarks.serving import meanwhile
from benchmarks.workloads import KERNEL
from solver.threads import Team
from tests.service import Deployment, until
from widemargin.model.artifact import from_bytes

_ROWS, _TIMEOUT = 2_000_000, 2


def batches() -> dict[str, Table]:
    X, rows = np.resize(KERNEL[1].load()[0], (_ROWS, 22)), []
    ids = np.random.default_rng(0).permutation(_ROWS)
    pl.DataFrame({"id": ids} | {f"x{j + 1}": X[:, j] for j in range(22)}).write_parquet(
        file := io.BytesIO()
    )
    with (
        tempfile.TemporaryDirectory() as folder,
        Deployment(folder, worker_timeout=_TIMEOUT) as own,
    ):
        api, server = own.client, own.serve(workers=0)
        workers = [own.start("worker"), own.start("worker")]
        until(lambda: own.live_workers() == 2)
        model, dataset = api.train(**job_for(own, KERNEL[1])), api.upload(file.getvalue())["id"]
        solved = from_bytes(api.get(f"{model}/export?format=native").content).model
        in_memory, expected = timed(lambda: solved.predict(X, Team(2)))
        own.kill(server)  # so that its peak is not the upload's
        server, one = own.serve(workers=0), {"X": X[:1].tolist()}
        api.post(f"{model}/predict", json=one)

        for kill in (False, True):
            waits = []

            def predict(waits=waits) -> None:
                reply = api.post(f"{model}/predict", json=one).raise_for_status()
                waits.append(reply.elapsed.total_seconds())
                time.sleep(0.02)

            with peak_memory([server]) as peak:
                with meanwhile(predict):
                    began = time.perf_counter()
                    job = api.ok(
                        "POST", f"{model}/batches", json={"dataset": dataset, "keep": ["id"]}
                    )
                    if kill:
                        until(
                            lambda job=job: api.read(f"/v1/jobs/{job['id']}")["progress"][
                                "rows_done"
                            ]
                        )
                        own.kill(workers[0])
                    output, took = api.wait(job)["output"], time.perf_counter() - began
                link = f"/v1/datasets/{output}/file"
                scored = pl.read_parquet(api.get(link, params={"format": "parquet"}).content)
                same = pl.read_csv(api.get(link).content).equals(scored)
            right = np.array_equal(scored["prediction"] > 0, expected.values)
            if not (same and right and np.array_equal(scored["id"], ids)):
                raise RuntimeError("the output is not the model's answers in order")
            rows.append(
                {
                    "Run": "One worker killed" if kill else "Undisturbed",
                    "Time": seconds(took),
                    "In memory": seconds(in_memory),
                    "Share of that rate": f"{in_memory / took:.0%}",
                    "Slowest prediction meanwhile": f"{max(waits) * 1000:.0f} ms",
                    "API's peak memory": megabytes(peak[0]),
                }
            )
    return {"batches": rows}
