"""Rows that the service stores."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeAlias

from widemargin_client.common.dtypes import Dtype
from widemargin_client.common.frames import categorical, frame_of
from widemargin_client.common.notices import Json
from widemargin_client.connection import Connection, route
from widemargin_client.errors import Problem, Unreachable, warn

# A pandas or polars DataFrame, a list of dicts, or a file's path. Neither library is named, since
# a type checker would need both installed.
Rows: TypeAlias = Any
# Those, or a Dataset.
Data: TypeAlias = Any


class Dataset:
    """`info` is the service's description, with the type and profile of each column."""

    def __init__(
        self, connection: Connection, info: Json, dtypes: Mapping[str, Dtype] | None = None
    ) -> None:
        self._connection, self.info, self._dtypes = connection, info, dtypes or {}
        self.id: str = info["id"]
        self.n_rows: int = info["n_rows"]

    def __repr__(self) -> str:
        return f"<Dataset {self.id}: {self.n_rows:,} rows>"

    def rows(self) -> Iterator[Json]:
        """Each row as a dict, a page at a time. For many, `download` is faster."""
        return self._connection.items(route("datasets", self.id, "rows"))

    def download(self, path: str | os.PathLike[str]) -> Path:
        """To a .parquet or .csv file, which appears only once it is whole."""
        path = Path(path)
        if (suffix := path.suffix.lower()) not in (".csv", ".parquet"):
            raise ValueError(f"{path.name!r} must end in .parquet or .csv, to choose the format.")
        source, params = route("datasets", self.id, "file"), {"format": suffix[1:]}
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            part = Path(folder, path.name)
            self._connection.send("GET", source, safe=True, params=params, into=part)
            return part.replace(path)

    def delete(self) -> None:
        self._connection.send("DELETE", route("datasets", self.id), safe=False)


def is_path(data: Data) -> bool:
    return isinstance(data, str | os.PathLike)


def upload(connection: Connection, rows: Rows, options: Json, labels: str | None = None) -> Dataset:
    """`labels` is a column of classes, whose texts must not be taken for anything else."""
    types = {str(name): kind for name, kind in options.pop("types", {}).items()}
    dtypes: dict[str, Dtype] = {}
    with tempfile.TemporaryDirectory() as folder:
        if is_path(rows):
            path = Path(rows)
            own = {"name": "".join(filter(str.isprintable, path.name))}
        else:
            frame, path, own = frame_of(rows), Path(folder, "rows"), {"format": "jsonl"}
            with path.open("wb") as file:
                file.writelines(line + b"\n" for line in frame.lines(list(frame.labels)))
            dtypes = {name: frame.dtype(name) for name in frame.labels}
            types = dict.fromkeys(categorical(frame, dtypes, labels), "category") | types
        body = {"content": path, "types": [f"{name}:{kind}" for name, kind in types.items()]}
        info = connection.send("POST", route("datasets"), safe=False, params=own | options, **body)
    return Dataset(connection, info, dtypes)


@contextmanager
def stored(connection: Connection, data: Data) -> Iterator[Dataset]:
    """Rows that are no dataset yet are one for the time of a call."""
    if isinstance(data, Dataset):
        yield data
        return
    dataset = upload(connection, data, {})
    try:
        yield dataset
    finally:
        discard(dataset)


def ask(connection: Connection, path: str, data: Data, body: Json) -> Any:
    """A request about a dataset that changes nothing."""
    with stored(connection, data) as dataset:
        reply = connection.send("POST", path, safe=True, json={"dataset": dataset.id, **body})
    warn(news(dataset, data) + reply.get("warnings", []))
    return reply


def news(dataset: Dataset, data: Data) -> list[Json]:
    """The warnings of an upload that was made on the way."""
    return [] if dataset is data else list(dataset.info["warnings"])


def discard(dataset: Dataset) -> None:
    """A failure to tidy up must not hide the answer, or the error, that the caller is owed."""
    with suppress(Problem, Unreachable):
        dataset.delete()
