"""banking77 from its raw file, beside scikit-learn's TF-IDF and LinearSVC."""

import json

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.svm import LinearSVC

from benchmarks.harness import Table, megabytes, seconds, service, timed, train
from benchmarks.serving import beside_plain_route, plain_server
from tests.shared import shared


def tickets(part: str) -> list[list[str]]:
    return [
        column.to_list() for column in pl.read_csv(shared(f"data/text/banking77.{part}.csv.gz"))
    ]


def peer() -> Pipeline:
    """With our features."""
    options = {"sublinear_tf": True, "min_df": 2}
    words = TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\w+", **options)
    runs = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), **options)
    return make_pipeline(make_union(words, runs), LinearSVC())


def _tenfold() -> bytes:
    """Each text ten times, with a fifth of its words replaced by others of its class."""
    random, (texts, labels) = np.random.default_rng(0), tickets("train")
    pools: dict[str, list[str]] = {}
    for text, label in zip(texts, labels, strict=True):
        pools.setdefault(label, []).extend(text.split())

    def varied(text: str, pool: list[str]) -> str:
        return " ".join(
            pool[random.integers(len(pool))] if random.random() < 0.2 else word
            for word in text.split()
        )

    copies = [
        varied(text, pools[label]) for text, label in zip(texts * 10, labels * 10, strict=True)
    ]
    return pl.DataFrame({"text": copies, "category": labels * 10}).write_csv().encode()


def text() -> dict[str, Table]:
    took, fitted = timed(lambda: peer().fit(*tickets("train")))
    rows = [
        {
            "Run": "scikit-learn",
            "Time": seconds(took),
            "Accuracy": f"{fitted.score(*tickets('test')):.2%}",
        }
    ]
    rows[0] |= {"Native file": "", "Peak memory": ""}
    with service() as deployment:
        api, paths = deployment.client, []
        test = api.upload("text/banking77.test.csv.gz")["id"]
        for name, content in (
            ("widemargin", "text/banking77.train.csv.gz"),
            ("Ten times the text", _tenfold()),
        ):
            run = train(deployment, {"dataset": api.upload(content)["id"], "target": "category"})
            paths.append(run.path)
            rows.append(
                {
                    "Run": name,
                    "Time": seconds(run.seconds + run.beyond),
                    "Accuracy": f"{api.evaluate(run.path, test)['metrics']['accuracy']:.2%}",
                    "Native file": megabytes(
                        len(api.get(f"{run.path}/export?format=native").content)
                    ),
                    "Peak memory": megabytes(run.peak),
                }
            )
        with plain_server("texts") as plain:
            body = json.dumps({"X": [tickets("test")[0][:1]]})
            rates = beside_plain_route(
                f"{deployment.url}{paths[0]}/predict", plain, body, deployment.folder
            )
    return {"text": rows, "text-serving": [rates]}
