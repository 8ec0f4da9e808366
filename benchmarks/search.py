"""A 4 × 4 grid with 5 folds, beside GridSearchCV on the same folds."""

import time

from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.svm import SVC

from benchmarks.harness import Table, as_parquet, seconds, service
from benchmarks.workloads import dense_file
from solver.folds import assign_folds

GRID = {"C": [0.5, 2, 8, 32], "gamma": [0.125, 0.5, 2, 8]}


def search() -> dict[str, Table]:
    X, y = dense_file("ijcnn1.bz2", 10_000)
    folds = PredefinedSplit(assign_folds(len(y), y, 5, seed=0))
    began = time.perf_counter()
    peer = GridSearchCV(SVC(cache_size=4000), GRID, cv=folds, n_jobs=2).fit(X, y)
    theirs = time.perf_counter() - began
    results = {"GridSearchCV, `n_jobs=2`": (theirs, peer.best_score_, peer.best_params_)}

    for workers in (1, 2):
        with service(workers) as deployment:
            api = deployment.client
            dataset = api.upload(as_parquet(X, y))["id"]
            began = time.perf_counter()
            model = api.read(api.train(dataset, scaling="none", search=GRID))
            found = time.perf_counter() - began, model["validation"]["mean"], model["params"]
        results[f"widemargin, `--workers {workers}`"] = found
    rows = [
        {
            "Search": name,
            "Time": seconds(took),
            "Ratio": f"{theirs / took:.1f}",
            "Best accuracy": f"{score:.2%}",
            "Best C, gamma": f"{best['C']:g}, {best['gamma']:g}",
        }
        for name, (took, score, best) in results.items()
    ]
    return {"search": rows}
