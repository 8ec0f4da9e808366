"""Training and batch prediction beside scikit-learn and scikit-learn-intelex."""

import statistics
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import svm
from sklearnex import svm as intelex
from threadpoolctl import threadpool_limits

from app.config import Config
from app.db import workspaces
from app.db.engine import connect
from app.models.cache import ModelCache
from benchmarks import chart
from benchmarks.harness import Table, Trained, job_for, megabytes, seconds, service, timed, train
from benchmarks.workloads import (
    KERNEL,
    LINEAR,
    MANY_CLASSES,
    MIDDLING,
    Workload,
    clusters,
    repeated_cod_rna,
)
from solver.kernels.gram import KernelGram
from solver.kernels.space import Space
from solver.settings import Kernel
from solver.threads import Team
from tests.service import Deployment

_PREDICTED_ROWS = 5000


@dataclass(frozen=True)
class Comparison:
    """Seconds by library, each at its faster precision."""

    name: str
    ours: Trained
    fit: dict[str, float]
    predict: dict[str, float]
    our_predict: float
    agreement: str

    @property
    def speed_up(self) -> float:
        return min(self.fit.values()) / self.ours.seconds

    def row(self) -> dict[str, str]:
        return {
            "Workload": self.name,
            **{library: seconds(value) for library, value in self.fit.items()},
            "widemargin": seconds(self.ours.seconds),
            "Ratio": f"{self.speed_up:.1f}",
            "Agreement": self.agreement,
        }


def _compare(deployment: Deployment, workload: Workload) -> Comparison:
    ours = train(deployment, job_for(deployment, workload))
    X, y = workload.load()
    some = X[:: -(-X.shape[0] // _PREDICTED_ROWS)].copy()
    fit: dict[str, float] = {}
    predict: dict[str, float] = {}
    # scikit-learn converts its input to float64, whatever it is given.
    peers = [("scikit-learn", svm, float), ("intelex", intelex, float), ("intelex", intelex, "f4")]
    for library, module, dtype in peers:
        kind = module.SVR if workload.regression else module.SVC
        estimator = kind(C=workload.C, gamma=workload.gamma, cache_size=4000)
        rows, batch = X.astype(dtype), some.astype(dtype)
        fitting, _ = timed(lambda: estimator.fit(rows, y))  # noqa: B023
        predicting, answers = timed(lambda: estimator.predict(batch))  # noqa: B023
        fit[library] = min(fitting, fit.get(library, np.inf))
        predict[library] = min(predicting, predict.get(library, np.inf))
        if module is svm:
            expected = answers

    with workspaces.inside(workspaces.DEFAULT):
        model = ModelCache(connect(deployment.database_url), 1).get(ours.path.rpartition("/")[2])
    some = sparse.csr_array(some) if sparse.issparse(some) else some
    with threadpool_limits(1, "blas"):
        our_predict, found = timed(
            lambda: model.artifact.model.predict(some, Team.of(Config().cpus))
        )
    agreement = _agreement(workload, found.values, model.labels, expected)
    return Comparison(workload.name, ours, fit, predict, our_predict, agreement)


def _agreement(workload: Workload, found: Any, labels: Any, expected: Any) -> str:
    """With scikit-learn's predictions. A time counts only if the answers agree."""
    if workload.regression:
        difference = np.abs(found - expected).max() / expected.std()
        agrees, text = difference < 0.02, f"within {difference:.4f} σ"
    else:
        share = (labels[found] == expected).mean()
        agrees, text = share >= 0.995, f"{share:.2%}"
    if not agrees:
        raise RuntimeError(f"{workload.name}: the answers disagree ({text})")
    return text


def _with_mean(rows: Table, ratios: list[float]) -> Table:
    return [
        *rows,
        {"Workload": "**Geometric mean**", "Ratio": f"**{statistics.geometric_mean(ratios):.1f}**"},
    ]


def kernel() -> dict[str, Table]:
    results = []
    for workload in KERNEL:
        with service() as deployment:  # a fresh one, so that the peak is this workload's own
            results.append(_compare(deployment, workload))
    chart.draw({r.name: r.fit | {"widemargin": r.ours.seconds} for r in results})
    gains = [min(r.predict.values()) / r.our_predict for r in results]
    predictions = [
        {
            "Workload": r.name,
            **{library: seconds(value) for library, value in r.predict.items()},
            "widemargin": seconds(r.our_predict),
            "Ratio": f"{gain:.1f}",
        }
        for r, gain in zip(results, gains, strict=True)
    ]
    jobs = [
        {
            "Workload": r.name,
            "Support vectors": f"{r.ours.facts['n_support']:,}",
            "Dual objective": f"{r.ours.facts['certificate']['dual']:.2f}",
            "Peak memory": megabytes(r.ours.peak),
            "Job beyond `fit_seconds`": seconds(r.ours.beyond),
        }
        for r in results
    ]
    return {
        "kernel": _with_mean([r.row() for r in results], [r.speed_up for r in results]),
        "jobs": jobs,
        "prediction": _with_mean(predictions, gains),
    }


def middling() -> dict[str, Table]:
    with service() as deployment:
        results = [_compare(deployment, workload) for workload in MIDDLING]
    return {"middling": _with_mean([r.row() for r in results], [r.speed_up for r in results])}


def classes() -> dict[str, Table]:
    thousand = Workload("1,000 classes, 5,000 x 5", lambda: clusters(5000, 5, 1000, 3), 1, 0.2)
    beyond = "Job beyond `fit_seconds`"
    with service() as deployment:
        results = [_compare(deployment, workload) for workload in MANY_CLASSES]
        rows = [each.row() | {beyond: seconds(each.ours.beyond)} for each in results]
        ours = train(deployment, job_for(deployment, thousand))
    last = {"Workload": thousand.name, "widemargin": seconds(ours.seconds)}
    return {"classes": [*rows, last | {beyond: seconds(ours.beyond)}]}


def linear() -> dict[str, Table]:
    rows = []
    for workload in LINEAR:
        with service() as deployment:
            ours = train(deployment, job_for(deployment, workload))
        X, y = workload.load()
        with warnings.catch_warnings(action="ignore"):  # it stops at its cap on iterations
            theirs, peer = timed(lambda: svm.LinearSVC(loss="hinge").fit(X, y))  # noqa: B023
        hinge = np.maximum(0, 1 - y * peer.decision_function(X)).sum()
        rows.append(
            {
                "Workload": workload.name,
                "LinearSVC": seconds(theirs),
                "widemargin": seconds(ours.seconds),
                "Our time / theirs": f"{ours.seconds / theirs:.2f}",
                "Their primal": f"{(peer.coef_**2).sum() / 2 + hinge:.2f}",
                "Our primal": f"{ours.facts['certificate']['primal']:.2f}",
                "Peak memory": megabytes(ours.peak),
            }
        )
    return {"linear": rows}


def scale() -> dict[str, Table]:
    rows = []
    for count in (60_000, 600_000):
        workload = Workload("", lambda count=count: repeated_cod_rna(count), 8, 0.25)
        with service() as deployment:
            ours = train(deployment, job_for(deployment, workload))
        rows.append(
            {
                "Rows": f"{count:,}",
                "Support vectors": f"{ours.facts['n_support']:,}",
                "`fit_seconds`": seconds(ours.seconds),
                "Peak memory": megabytes(ours.peak),
            }
        )
    return {"scale": rows}


def kernel_pass() -> dict[str, Table]:
    """On one core. A kernel value counts as one multiply-add for each feature, zeros too."""
    rows = []
    with threadpool_limits(1):
        peak = {}
        for dtype in (np.float32, np.float64):
            square = np.ones((2000, 2000), dtype)
            peak[dtype] = 2000**3 / timed(lambda: square @ square)[0]  # noqa: B023
        dense = Workload(
            "Gaussian", lambda: (np.random.default_rng(0).normal(size=(8000, 784)), None), 1, 1e-3
        )
        for workload in (*KERNEL[:4], KERNEL[5], dense):
            X = workload.load()[0][:8000]
            gram = KernelGram(Space(Kernel("rbf", workload.gamma), X), X)
            row = {"Workload": workload.name, "Features": str(X.shape[1])}
            for dtype, best in peak.items():
                task = lambda: gram.times(gram.rows, gram.rows[:1024], np.ones(1024), dtype)  # noqa: B023, E731
                rate = 8000 * 1024 / timed(task)[0]
                row[f"{dtype.__name__} values/s"] = f"{rate / 1e6:,.0f} million"
                row[f"Share of {dtype.__name__} GEMM"] = f"{rate * X.shape[1] / best:.0%}"
            rows.append(row)
    return {"kernel-pass": rows}


def threads() -> dict[str, Table]:
    found = []
    for count in (1, 2):
        with service(threads=count) as deployment:
            found.append([train(deployment, job_for(deployment, w)).seconds for w in KERNEL])
    rows = [
        {"Workload": w.name, "One": seconds(one), "Two": seconds(two), "Ratio": f"{one / two:.2f}"}
        for w, one, two in zip(KERNEL, *found, strict=True)
    ]
    return {"threads": rows}
