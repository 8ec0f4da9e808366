"""One version of a model, and all that can be asked of it."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, TypeAlias

from widemargin_client import datasets, dtypes, pieces
from widemargin_client.connection import Connection, route
from widemargin_client.datasets import Data, Dataset, Rows
from widemargin_client.dtypes import FLOAT
from widemargin_client.errors import warn
from widemargin_client.frames import Frame, Records, frame_of
from widemargin_client.jobs import Job
from widemargin_client.replies import Comparison, Drift, Explanation, Json
from widemargin_client.values import plain

Extra: TypeAlias = Literal["scores", "probabilities", "unfamiliar"]
BadRows: TypeAlias = Literal["refuse", "report"]

_EXPLAINED_AT_ONCE = 100


class Model:
    """It stays this version, wherever an alias moves later. `info` is the service's description.

    Answers are of the rows' own kind: pandas with the same index, polars, or else lists.
    """

    def __init__(self, connection: Connection, info: Json) -> None:
        self._connection, self.info, self._dtype = connection, info, dtypes.of_model(info)
        self.name: str = info["name"]
        self.version: int = info["version"]
        self.ref = f"{self.name}@{self.version}"
        self.classes: list[Any] = info["classes"] or []

    def __repr__(self) -> str:
        return f"<Model {self.ref}: {self.info['task']}>"

    def __str__(self) -> str:
        return self.ref

    def predict(self, rows: Rows) -> Any:
        """A series of labels in the target's dtype, or of numbers."""
        frame, found = self._predict(rows, [])
        return frame.series(self.info["target"] or "prediction", found["predictions"], self._dtype)

    def probabilities(self, rows: Rows) -> Any:
        """A frame with a column for each class. Train with `params={"probability": True}`."""
        frame, found = self._predict(rows, ["probabilities"])
        return frame.table(self._by_class(frame, found["probabilities"]))

    def scores(self, rows: Rows) -> Any:
        """A series, in which more speaks for `classes[1]`. Of more than two classes, a frame."""
        frame, found = self._predict(rows, ["scores"])
        if len(self.classes) > 2:
            return frame.table(self._by_class(frame, found["scores"]))
        return frame.series("score", found["scores"], FLOAT)

    def answers(
        self, rows: Rows, *, include: Sequence[Extra] = (), bad_rows: BadRows = "refuse"
    ) -> Any:
        """A frame of `prediction` and all that is included, named as in a batch's output.

        With `bad_rows="report"`, a row that cannot be read gets gaps, and its `error`.
        """
        frame, found = self._predict(rows, list(include), bad_rows)
        columns = {"prediction": frame.series("prediction", found["predictions"], self._dtype)}
        for extra, name in (("scores", "score"), ("probabilities", "probability")):
            if extra == "scores" and extra in include and len(self.classes) <= 2:
                columns[name] = frame.series(name, found[extra], FLOAT)
            elif extra in include:
                by_class = self._by_class(frame, found[extra])
                columns |= {f"{name}_{_spelled(label)}": each for label, each in by_class.items()}
        if "unfamiliar" in include:
            columns["unfamiliar"] = frame.series("unfamiliar", found["unfamiliar"])
        if bad_rows == "report":
            errors = {error["row"]: error["detail"] for error in found["errors"]}
            details = [errors.get(row) for row in range(len(found["predictions"]))]
            columns["error"] = frame.series("error", details)
        return frame.table(columns)

    def explain(self, rows: Rows) -> Explanation:
        """How far each column moves each row's score."""
        frame, replies = self._send("explain", rows, {"by": "columns"}, _EXPLAINED_AT_ONCE)
        found = [item for reply in replies for item in reply["items"]]
        items = _in_place(found, [item["row"] for item in found])
        shares = [item and {e["column"]: e["value"] for e in item["columns"]} for item in items]
        named = (name for row in shares for name in row or ())
        names = dict.fromkeys([*(self.info["columns"] or ()), *named])
        values = {
            frame.labels.get(name, name): frame.series(
                name, [None if row is None else row.get(name, 0.0) for row in shares], FLOAT
            )
            for name in names
        }
        base, score, positive = (
            frame.series(key, [item and item[key] for item in items], dtype)
            for key, dtype in (("base", FLOAT), ("score", FLOAT), ("positive", self._dtype))
        )
        return Explanation(frame.table(values), base, score, positive, found)

    def importance(self) -> dict[str, float]:
        """Each column's overall effect on the score, the largest first."""
        items = self._connection.items(self._route("importance"))
        return {item["column"]: item["importance"] for item in items}

    def evaluate(self, data: Data, **fields: Any) -> dict[str, Any]:
        """The metrics on rows that have targets and are new to the model, with /evaluate's
        `n_rows`, `n_seen` and `training_score`. `fields` are those of /evaluate."""
        reply = datasets.ask(self._connection, self._route("evaluate"), data, as_fields(fields))
        about = {key: reply[key] for key in ("n_rows", "n_seen", "training_score")}
        return dict(reply["metrics"]) | about

    def drift(self, data: Data) -> list[Drift]:
        """How far each column is from the training rows, the largest shift first."""
        return list(datasets.ask(self._connection, self._route("drift"), data, {})["items"])

    def batch(
        self,
        data: Data,
        *,
        keep: Sequence[Any] = (),
        include: Sequence[Extra | Literal["row"]] = (),
        bad_rows: BadRows = "refuse",
    ) -> Dataset:
        """Score on the service's workers. The output has a row for each row, in order."""
        with datasets.stored(self._connection, data) as dataset:
            job = self.submit_batch(dataset, keep=keep, include=include, bad_rows=bad_rows)
            job._tell(datasets.news(dataset, data))
            return job._attend()

    def submit_batch(
        self,
        dataset: Dataset,
        *,
        keep: Sequence[Any] = (),
        include: Sequence[Extra | Literal["row"]] = (),
        bad_rows: BadRows = "refuse",
    ) -> Job[Dataset]:
        """`batch` on rows that were uploaded, without the wait."""
        body = {"dataset": dataset.id, "keep": keep, "include": include, "bad_rows": bad_rows}
        info = self._connection.submit(self._route("batches"), as_fields(body))
        job = Job(self._connection, info, lambda ended: output_of(self._connection, ended))
        job._tell([])
        return job

    def promote(
        self, alias: str, *, if_better_on: Data = None, metric: str | None = None
    ) -> Comparison | None:
        """Point the alias here. With `if_better_on`, raise NotBetter unless this version beats
        the alias's holder on the rows that neither saw, and return the comparison."""
        path = route("models", self.name, "aliases", alias)
        body = as_fields({"version": self.version, "metric": metric})
        if if_better_on is None:
            reply = self._connection.send("PUT", path, safe=False, json=body)
        else:
            with datasets.stored(self._connection, if_better_on) as dataset:
                warn(datasets.news(dataset, if_better_on))
                body["if_better_on"] = dataset.id
                reply = self._connection.send("PUT", path, safe=False, json=body)
        comparison: Comparison | None = reply.get("comparison")
        warn((reply.get("comparison") or {}).get("warnings", []))
        return comparison

    def export(self, path: str | Path, format: str = "native", *, rows: bool = False) -> None:
        """Save what prediction needs. `rows` adds the training rows that inspection needs."""
        params = {"format": format, "rows": rows}
        self._connection.send(
            "GET", self._route("export"), safe=True, params=params, into=Path(path)
        )

    def delete(self) -> None:
        """This version, unless an alias points at it."""
        self._connection.send("DELETE", self._route(), safe=False)

    def _route(self, *parts: str) -> str:
        return route("models", self.ref, *parts)

    def _by_class(self, frame: Frame, rows: list[Any]) -> dict[Any, Any]:
        return {
            label: frame.series(str(label), [row and row[k] for row in rows], FLOAT)
            for k, label in enumerate(self.classes)
        }

    def _predict(
        self, rows: Rows, include: list[str], bad_rows: BadRows = "refuse"
    ) -> tuple[Frame, dict[str, list[Any]]]:
        frame, replies = self._send("predict", rows, {"include": include, "bad_rows": bad_rows})
        found: dict[str, list[Any]] = {key: [] for key in ("predictions", *include)}
        for reply in replies:
            for key, values in found.items():
                values += _in_place(reply[key], reply.get("rows"))
        return frame, found | {"errors": [e for reply in replies for e in reply.get("errors", ())]}

    def _send(
        self, action: str, rows: Rows, params: Json, most_rows: float = math.inf
    ) -> tuple[Frame, list[Json]]:
        connection, path = self._connection, self._route(action)
        if datasets.is_path(rows):
            frame: Frame = Records([])
            replies = [connection.send("POST", path, safe=True, params=params, content=Path(rows))]
        else:
            frame, used = frame_of(rows), self.info["columns"]
            # Unused columns stay at home. If a used one is missing, the service may know it by
            # another spelling, or will say which it is.
            names = used if used and frame.labels.keys() >= set(used) else list(frame.labels)
            params = params | {"usual_missing": False}  # a frame has its own way to show a gap
            replies = list(pieces.send(connection, path, params, frame.lines(names), most_rows))
        warn(notice for reply in replies for notice in reply["warnings"])
        return frame, replies


def as_fields(fields: Json) -> Json:
    """A request's fields as JSON, without those that are None."""
    return {key: _field(key, value) for key, value in fields.items() if value is not None}


def _field(key: str, value: Any) -> Any:
    """A column goes by its name as text, whatever its label is in a frame."""
    if value is False and key in ("validation", "group", "time"):
        return value
    if key == "validation":
        return as_fields(value)
    if key in ("target", "weight", "group", "time"):
        return str(value)
    if key in ("columns", "drop", "text", "forget", "keep") and not isinstance(value, str):
        return [str(name) for name in value]
    if isinstance(value, dict):
        return {_spelled(name): _field("", each) for name, each in value.items()}
    if isinstance(value, list):
        return [_field("", each) for each in value]
    return value.ref if isinstance(value, Model) else plain(value)


def output_of(connection: Connection, job: Json) -> Dataset:
    return Dataset(connection, connection.get(route("datasets", job["output"])))


def _spelled(label: Any) -> str:
    return str(label).lower() if isinstance(label, bool) else str(label)


def _in_place(values: list[Any], rows: list[int] | None) -> list[Any]:
    """A file's line that is no row of data gets None, so that the others keep their places."""
    if not rows:
        return values
    by_row = dict(zip(rows, values, strict=True))
    return [by_row.get(row) for row in range(rows[-1] + 1)]
