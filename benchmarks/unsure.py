"""What a model knows of its own errors: ranges and sets, abstaining, and which rows to label."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

import widemargin
from benchmarks.accuracy import parts_of, tables
from benchmarks.harness import Table, seconds, timed
from tests.shared import ENCODER, shared
from widemargin.features.pretrained import Pretrained


def _texts(name: str) -> tuple[Any, Any]:
    files = (shared(f"data/text/{name}.{part}.csv.gz") for part in ("train", "test"))
    train, test = (pd.read_csv(file, header=0, names=["text", "y"]) for file in files)
    return train, test


def _few(rows: Any, count: int, seed: int) -> Any:
    return rows.sample(frac=1, random_state=seed).groupby("y").head(count)


def _accuracy(rows: Any, test: Any, **job: Any) -> float:
    return np.mean(widemargin.train(rows, "y", validation=False, **job).predict(test) == test.y)


def coverage() -> dict[str, Table]:
    warnings.simplefilter("ignore")
    rows = []
    for table in tables():
        (X, y), (test, truth) = parts_of(table)
        model, quarters = widemargin.train(X, y, task=table["task"]), ""
        if table["task"] == "regression":
            ends, order = model.intervals(test), model.predict(test).argsort()
            inside = truth.between(ends.interval_low, ends.interval_high).to_numpy()
            quarters = ", ".join(
                f"{inside[each].mean():.1%}" for each in np.array_split(order, 4)[::3]
            )
            size = (ends.interval_high - ends.interval_low).median()
        else:
            sets = model.sets(test)
            inside = np.array([label in each for label, each in zip(truth, sets, strict=True)])
            size = sets.map(len).mean()
        error = 2 * np.sqrt(0.09 / len(test) + 0.09 / model.info["validation"]["n_rows"])
        rows.append(
            {
                "Table": table["file"].partition(".")[0],
                "Covered": f"{inside.mean():.1%}",
                "Sampling error": f"± {error:.1%}",
                "Size": f"{size:,.2f}",
                "Lowest and highest quarter": quarters,
            }
        )
    return {"coverage": rows}


def abstaining() -> dict[str, Table]:
    warnings.simplefilter("ignore")
    (train, test), questions = _texts("banking77"), _texts("trec")[1]
    model = widemargin.train(train, "y", abstain={"accuracy": 0.97})
    said, chances = model.info["abstain"], model.probabilities(test)
    answered, is_right = model.predict(test).notna(), chances.idxmax(axis=1) == test.y
    sureness = chances.max(axis=1)
    misses = np.bincount((15 * sureness).astype(int), is_right - sureness)
    figures = {
        "Answered": f"{answered.mean():.1%}",
        "Their accuracy": f"{is_right[answered].mean():.1%}",
        "The model's own interval": "{:.1%} to {:.1%}".format(*said["accuracy_interval"]),
        "Calibration error": f"{np.abs(misses).sum() / len(test):.3f}",
        "TREC declined": f"{model.predict(questions).isna().mean():.1%}",
    }
    return {"abstaining": [figures]}


def labelling() -> dict[str, Table]:
    warnings.simplefilter("ignore")
    rows, job = [], {"params": {"kernel": "linear"}}
    for name, count in (("banking77", 4), ("trec", 16)):
        (pool, test), found = _texts(name), []
        for seed in range(5):
            own = first = _few(pool, count, seed)
            for _ in range(3):
                rest = pool.drop(own.index)
                chosen = widemargin.train(own, "y", **job).to_label(rest[["text"]], 100)
                own = pd.concat([own, rest.iloc[[each["row"] for each in chosen]]])
            drawn = pd.concat([first, pool.drop(first.index).sample(300, random_state=seed)])
            found.append([_accuracy(each, test, **job) for each in (first, drawn, own)])
        means = (f"{each:.1%}" for each in np.mean(found, axis=0))
        titles = "At first", "300 more at random", "300 more by /to-label"
        rows.append({"Data": f"{name}, {count} a class"} | dict(zip(titles, means, strict=True)))
    return {"labelling": rows}


def _plain_embedding(texts: list[str]) -> Any:
    """Batches of 32 texts of like length."""
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Padding, Tokenizer

    session = onnxruntime.InferenceSession(hf_hub_download(ENCODER, "onnx/model.onnx"))
    settings = Tokenizer.from_pretrained(ENCODER)
    settings.padding = Padding()
    tokenizer, texts = settings.compile(), sorted(texts, key=len)

    def embed() -> None:
        for top in range(0, len(texts), 32):
            batch = tokenizer.encode_batch(texts[top : top + 32])
            ids, mask = (
                np.array([getattr(e, n) for e in batch]) for n in ("ids", "attention_mask")
            )
            session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})

    return embed


def encoder() -> dict[str, Table]:
    warnings.simplefilter("ignore")
    rows, (tickets, test) = [], _texts("banking77")
    for name, train, scored in (
        ("banking77, 8 a class", _few(tickets, 8, 0), test),
        ("banking77", tickets, test),
        ("TREC", *_texts("trec")),
    ):
        took, model = timed(lambda train=train: widemargin.train(train, "y", text_model=ENCODER))
        rows.append(
            {
                "Data": name,
                "Terms alone": f"{_accuracy(train, scored):.1%}",
                "With the encoder": f"{np.mean(model.predict(scored) == scored.y):.1%}",
                "Whole job": seconds(took),
            }
        )
    texts, own = sorted({*test.text}), Pretrained.named(ENCODER)
    runs = {"Plain onnxruntime": _plain_embedding(texts), "widemargin": lambda: own.embed(texts)}
    rates = {name: f"{len(texts) / timed(run)[0]:,.0f} texts/s" for name, run in runs.items()}
    return {"encoder": rows, "embedding": [rates]}
