"""One version of a model, and all that can be asked of it."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from widemargin_client import datasets, pieces
from widemargin_client.common.answers import Answers, BadRows, BatchExtra, as_fields
from widemargin_client.common.frames import Records, UserFrame, frame_of
from widemargin_client.common.notices import Json
from widemargin_client.connection import Connection, route
from widemargin_client.datasets import Data, Dataset, Rows
from widemargin_client.errors import warn
from widemargin_client.jobs import Job
from widemargin_client.replies import Comparison, Drift

_EXPLAINED_AT_ONCE = 100


class Model(Answers):
    """It stays this version, wherever an alias moves later. `info` is the service's description.

    Answers are of the rows' own kind: pandas with the same index, polars, or else lists.
    """

    def __init__(self, connection: Connection, info: Json) -> None:
        super().__init__(info, f"{info['name']}@{info['version']}")
        self._connection = connection
        self.name: str = info["name"]
        self.version: int = info["version"]

    def importance(self) -> dict[str, float]:
        """Each column's overall effect on the score, the largest first."""
        items = self._connection.items(self._route("importance"))
        return {item["column"]: item["importance"] for item in items}

    def evaluate(self, data: Data, **fields: Any) -> dict[str, Any]:
        """The metrics on rows that have targets and are new to the model, with /evaluate's
        `n_rows`, `n_seen` and `training_score`. `fields` are those of /evaluate."""
        reply = datasets.ask(self._connection, self._route("evaluate"), data, as_fields(fields))
        return self._figures(reply)

    def drift(self, data: Data) -> list[Drift]:
        """How far each column is from the training rows, the largest shift first."""
        return list(datasets.ask(self._connection, self._route("drift"), data, {})["items"])

    def to_label(self, data: Data, n: int = 100) -> list[Json]:
        """The rows whose labels would teach most, each with its `row`, `prediction` and `x`."""
        return list(
            datasets.ask(self._connection, self._route("to-label"), data, {"n": n})["items"]
        )

    def batch(
        self,
        data: Data,
        *,
        keep: Sequence[Any] = (),
        include: Sequence[BatchExtra] = (),
        coverage: float = 0.9,
        bad_rows: BadRows = "refuse",
    ) -> Dataset:
        """Score on the service's workers. The output has a row for each row, in order."""
        with datasets.stored(self._connection, data) as dataset:
            job = self.submit_batch(
                dataset, keep=keep, include=include, coverage=coverage, bad_rows=bad_rows
            )
            job._tell(datasets.news(dataset, data))
            return job._attend()

    def submit_batch(
        self,
        dataset: Dataset,
        *,
        keep: Sequence[Any] = (),
        include: Sequence[BatchExtra] = (),
        coverage: float = 0.9,
        bad_rows: BadRows = "refuse",
    ) -> Job[Dataset]:
        """`batch` on rows that were uploaded, without the wait."""
        body = {"dataset": dataset.id, "keep": keep, "include": include, "bad_rows": bad_rows}
        info = self._connection.submit(
            self._route("batches"), as_fields(body | {"coverage": coverage})
        )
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

    def _send(self, action: str, rows: Rows, params: Json) -> tuple[UserFrame, list[Json]]:
        connection, path = self._connection, self._route(action)
        if datasets.is_path(rows):
            frame: UserFrame = Records([])
            replies = [connection.send("POST", path, safe=True, params=params, content=Path(rows))]
        else:
            frame, most_rows = (
                frame_of(rows),
                _EXPLAINED_AT_ONCE if action == "explain" else math.inf,
            )
            names = self._names_to_send(frame)
            params = params | {"usual_missing": False}  # a frame has its own way to show a gap
            replies = list(pieces.send(connection, path, params, frame.lines(names), most_rows))
        warn(notice for reply in replies for notice in reply["warnings"])
        return frame, replies


def output_of(connection: Connection, job: Json) -> Dataset:
    return Dataset(connection, connection.get(route("datasets", job["output"])))
