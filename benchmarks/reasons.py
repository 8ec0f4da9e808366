"""Explanations by column over HTTP, for one row and for many, and the columns' importance."""

import gzip
from functools import partial
from typing import Any

from benchmarks.harness import Table, seconds, service, timed
from tests.shared import shared
from widemargin.insight.reasons import ABSENT_FEATURES

_MANY = 50
_ADULT = "tables/adult.data.gz", "tables/adult.test.gz"
_CASES = (
    ("adult, automatic", *_ADULT, {}),
    ("adult, RBF", *_ADULT, {"kernel": "rbf"}),
    ("adult, polynomial", *_ADULT, {"kernel": "poly"}),
    ("adult, linear", *_ADULT, {"kernel": "linear"}),
    ("adult, RBF in cells", *_ADULT, {"kernel": "rbf", "cells": 4000}),
    ("w8a, RBF", "libsvm/w8a.gz", "libsvm/w8a.gz", {"kernel": "rbf"}),
)


def _lines(name: str) -> list[bytes]:
    """adult's test file opens with a comment."""
    return gzip.decompress(shared(f"data/{name}").read_bytes()).splitlines()[1 : _MANY + 1]


def _row(item: dict[str, Any]) -> dict[str, Any]:
    return {e["column"]: e["x"] for e in item["columns"] if e["column"] != ABSENT_FEATURES}


def reasons() -> dict[str, Table]:
    rows = []
    with service() as deployment:
        api = deployment.client
        for name, training, test, params in _CASES:
            model, lines = api.train(api.upload(training)["id"], params=params), _lines(test)
            explain = partial(api.ok, "POST", f"{model}/explain?by=columns")
            together, reply = timed(partial(explain, content=b"\n".join(lines)))
            bodies = [{"X": [_row(item)]} for item in reply["items"]]
            alone = sorted(timed(partial(explain, json=body))[0] for body in bodies)
            ranking, importance = timed(partial(api.read, f"{model}/importance"))
            gap = max(
                abs(item["score"] - item["base"] - sum(each["value"] for each in item["columns"]))
                for item in reply["items"]
            )
            rows.append(
                {
                    "Model": name,
                    "Support vectors": f"{api.read(model)['n_support']:,}",
                    "One JSON row, median": f"{1000 * alone[len(alone) // 2]:.1f} ms",
                    "Slowest": f"{1000 * alone[-1]:.1f} ms",
                    f"Each of {_MANY} in a file": f"{1000 * together / _MANY:.1f} ms",
                    "Sum less score": f"{gap:.0e}",
                    "Importance": f"{seconds(ranking)}, {importance['n_rows']} rows",
                }
            )
    return {"reasons": rows}
