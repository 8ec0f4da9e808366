"""The way in: datasets, training, and what concerns more than one version."""

import re
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

import httpx

from widemargin_client import datasets
from widemargin_client.common import dtypes
from widemargin_client.common.answers import as_fields
from widemargin_client.common.notices import Json
from widemargin_client.connection import Connection, route
from widemargin_client.datasets import Data, Dataset, Rows
from widemargin_client.errors import warn
from widemargin_client.jobs import Job
from widemargin_client.models import Model, output_of
from widemargin_client.replies import CleanUp, Comparison, Move


class Client:
    """`timeout` is the seconds that a reply may take, and does not limit a job. `progress` turns
    the bar on or off. `options` go to `httpx.Client`: `verify`, `proxy` and the like."""

    def __init__(
        self,
        url: str,
        key: str | None = None,
        *,
        timeout: float | None = 300,
        retries: int = 5,
        progress: bool | None = None,
        **options: Any,
    ) -> None:
        if not url.lower().startswith(("http://", "https://")):
            raise ValueError(f"The URL must start with http:// or https://, unlike {url!r}.")
        limits = httpx.Timeout(timeout, connect=min(timeout or 10, 10))
        http = httpx.Client(base_url=url, timeout=limits, **options)
        if key:
            http.headers["Authorization"] = f"Bearer {key}"
        self._connection = Connection(http, retries, progress)

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.http.close()

    def upload(self, rows: Rows, **options: Any) -> Dataset:
        """Store rows, to use them more than once or to say how they are read. `options` are those
        of an upload, such as `name`, `delimiter` or `types={"zip": "category"}`."""
        dataset = datasets.upload(self._connection, rows, options)
        warn(dataset.info["warnings"])
        return dataset

    def dataset(self, reference: str) -> Dataset:
        """By its id, or the newest of a name."""
        return Dataset(self._connection, self._connection.get(route("datasets", reference)))

    def train(self, data: Data, target: Any = None, **fields: Any) -> Model:
        """Train on rows, a dataset or a list of such, and wait. `fields` are those of a job, such
        as `model` (its name), `task`, `params`, `search`, `validation` and `tags`."""
        return self.submit(data, target, **fields)._attend()

    def submit(self, data: Data, target: Any = None, **fields: Any) -> Job[Model]:
        """`train` without the wait."""
        several = isinstance(data, list) and not any(isinstance(row, Mapping) for row in data)
        column = "y" if target is None else str(target)
        labels = column if fields.get("task") != "regression" else None
        notices: list[Json] = []
        with ExitStack() as uploads:

            def store(part: Data) -> Dataset:
                if isinstance(part, Dataset):
                    return part
                if isinstance(part, str) and re.fullmatch("ds_[0-9a-f]+", part):
                    return self.dataset(part)
                dataset = datasets.upload(self._connection, part, {}, labels)
                uploads.callback(datasets.discard, dataset)
                notices.extend(dataset.info["warnings"])
                return dataset

            parts = [store(part) for part in (data if several else [data])]
            holdout = (fields.get("validation") or {}).get("holdout")
            if not isinstance(holdout, float | int | None):
                fields["validation"] = fields["validation"] | {"holdout": store(holdout).id}
            if "labels" not in fields:  # which may respell them as anything
                tags = dtypes.as_tags([part._dtypes.get(column) for part in parts])
                fields["tags"] = {**(fields.get("tags") or {}), **tags} or None
            ids = [part.id for part in parts]
            body = as_fields({"dataset": ids if several else ids[0], "target": target, **fields})
            info = self._connection.submit(route("jobs"), body)
            if not fields.get("temporary"):  # else they go now: a job holds its rows to its end
                uploads.pop_all()
        job = self._job(info)
        job._tell(notices)
        return job

    def job(self, id: str) -> Job[Any]:
        """A job that was submitted earlier, perhaps by another program."""
        return self._job(self._connection.get(route("jobs", id)))

    def _job(self, info: Json) -> Job[Any]:
        def result(ended: Json) -> Model | Dataset:
            if ended.get("output"):
                return output_of(self._connection, ended)
            return self.model(ended["model"])

        return Job(self._connection, info, result)

    def model(self, reference: str) -> Model:
        """The version that `churn` (the newest), `churn@3` or `churn@champion` means now."""
        return Model(self._connection, self._connection.get(route("models", reference)))

    def models(self, tags: Mapping[str, str] | None = None) -> list[Model]:
        """The newest version of each name."""
        return self._listed(route("models"), tags)

    def versions(self, name: str, tags: Mapping[str, str] | None = None) -> list[Model]:
        """Newest first."""
        return self._listed(route("models", name, "versions"), tags)

    def _listed(self, path: str, tags: Mapping[str, str] | None) -> list[Model]:
        wanted = [f"{key}:{value}" for key, value in (tags or {}).items()]
        return [Model(self._connection, info) for info in self._connection.items(path, tag=wanted)]

    def compare(
        self, first: Model | str, second: Model | str, data: Data, metric: str | None = None
    ) -> Comparison:
        """Score both on the same rows."""
        body = as_fields({"models": [str(first), str(second)], "metric": metric})
        comparison: Comparison = datasets.ask(self._connection, route("comparisons"), data, body)
        return comparison

    def history(self, name: str, alias: str) -> list[Move]:
        """An alias's moves, newest first."""
        return list(self._connection.items(route("models", name, "aliases", alias, "history")))

    def delete_alias(self, name: str, alias: str) -> None:
        self._connection.send("DELETE", route("models", name, "aliases", alias), safe=False)

    def clean_up(
        self, name: str, *, keep: int, aliased: bool = False, dry_run: bool = False
    ) -> CleanUp:
        """Delete all but the newest `keep` versions. Those with an alias go only if `aliased`."""
        path = route("models", name, "versions")
        params = {"keep": keep, "aliased": aliased, "dry_run": dry_run}
        done: CleanUp = self._connection.send("DELETE", path, safe=dry_run, params=params)
        return done

    def request(self, method: str, path: str, **options: Any) -> Any:
        """The JSON of any other route, with httpx's `params` or `json`."""
        reply = self._connection.send(method, path, safe=method.upper() == "GET", **options)
        warn(reply.get("warnings", []) if isinstance(reply, dict) else [])
        return reply
