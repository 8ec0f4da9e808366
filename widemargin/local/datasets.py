"""Rows in this process: what the service calls a dataset, and reads the same way."""

import hashlib
import io
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from widemargin.batching.batches import packed
from widemargin.common.dtypes import Dtype
from widemargin.common.frames import categorical
from widemargin.common.notices import warn
from widemargin.config import LibraryConfig
from widemargin.errors import InvalidInput
from widemargin.features.reading import Expected
from widemargin.local.frames import as_column, columns, user_frame
from widemargin.local.running import MemoryParts, validated
from widemargin.schemas import DatasetRecord
from widemargin.tables import Source, StoredTable, Table, Value, read_file, writing
from widemargin.tables.guessing.types import typed
from widemargin.tables.names import LABELS
from widemargin.tables.options import RowOptions

_GUESSED = RowOptions()


class Dataset:
    """Rows with the options that they are read by, or the output of a batch."""

    def __init__(
        self, data: Any, options: RowOptions = _GUESSED, y: Any = None, **job: Any
    ) -> None:
        """`job` may have the `target` and `task`, since the texts of classes stay as they are."""
        self.data, self.options, self.target = data, options, job.get("target")
        self._limits = LibraryConfig.from_environment().limits
        self.path = existing_file(data) if isinstance(data, str | os.PathLike) else None
        self.name, self.dtypes = self.path.name if self.path else "frame", dict[str, Dtype]()
        if y is not None and (self.path or isinstance(data, Dataset)):
            raise TypeError("A file or dataset holds its labels. Name their column in `target`.")
        if isinstance(data, Table):
            self.table = data
        elif self.path is None:
            frame, column = user_frame(data), None
            self.dtypes = {name: frame.dtype(name) for name in frame.labels}
            if y is not None:
                (self.target,) = (column := as_column(y, frame, self.target)).labels
                self.dtypes[self.target] = column.dtype(self.target)
            has_texts = bool(job) if y is None else any(isinstance(each, str) for each in y)
            is_classes = has_texts and job.get("task") != "regression"
            labels = self.target or LABELS if is_classes else None
            types = [f"{name}:category" for name in categorical(frame, self.dtypes, labels)]
            source = Source(options.filled_with({"types": types}), self._limits)
            self.table = typed(columns(frame, [*frame.labels], source, column), source.options)

    def __repr__(self) -> str:
        return f"<Dataset {self.name}: {self.n_rows:,} rows>"

    @cached_property
    def table(self) -> Table:
        assert self.path is not None
        return read_file(self.path, self.options, self._limits)

    @property
    def n_rows(self) -> int:
        return self.table.n_rows

    @property
    def info(self) -> dict[str, Any]:
        """How it was read, and the type and profile of each column."""
        return {"name": self.name} | self.table.description()

    def rows(self) -> Iterator[dict[str, Any]]:
        for start in range(0, self.n_rows, 10_000):
            yield from self.table.records(np.arange(start, min(start + 10_000, self.n_rows)))

    def download(self, path: str | os.PathLike[str]) -> Path:
        """To a .parquet or .csv file."""
        if (suffix := (path := Path(path).expanduser()).suffix.lower()) not in (".csv", ".parquet"):
            raise ValueError(f"{path.name!r} must end in .parquet or .csv, to choose the format.")
        writing.check_width(stored := self.stored())
        with path.open("wb") as file:
            file.writelines((writing.as_csv if suffix == ".csv" else writing.as_parquet)(stored))
        return path

    def stored(self) -> StoredTable:
        return MemoryParts(rows=packed(self.table)).table("rows")

    def file(self) -> nullcontext[tuple[Path, RowOptions] | None]:
        return nullcontext((self.path, self.options) if self.path else None)

    def read_by(self, expected: Expected, labels: Sequence[Value | None]) -> Table:
        if self.path is None:
            return self.table
        return expected.table(self.path, expected.source(self.options, self._limits), labels)

    @cached_property
    def sha256(self) -> str:
        """As the service has it for an upload of the same file."""
        with self.path.open("rb") if self.path else io.BytesIO(packed(self.table)) as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def record(self, n_rows: int) -> DatasetRecord:
        given, name = self.options.model_dump(exclude_defaults=True), self.name
        return DatasetRecord(id="", name=name, n_rows=n_rows, sha256=self.sha256, options=given)


def read(data: Any, y: Any = None, **options: Any) -> Dataset:
    """Rows with reading options, such as `delimiter` or `types={"zip": "category"}`."""
    if isinstance(types := options.get("types"), Mapping):
        options["types"] = [f"{name}:{kind}" for name, kind in types.items()]
    if "missing" in options:
        options["missing"] = [*map(str, np.atleast_1d(np.array(options["missing"], object)))]
    dataset = Dataset(data, validated(RowOptions, options), y)
    if dataset.path is None:
        warn(notice.model_dump() for notice in dataset.table.warnings)
    return dataset


def existing_file(name: str | os.PathLike[str]) -> Path:
    """Files are read more than once, and a pipe would give only its rest the second time."""
    if (path := Path(name).expanduser()).stat() and not path.is_file():  # `stat` raises if none
        raise InvalidInput("not-a-file", f"{path} is a folder, a pipe or a device. Name a file.")
    return path


def dataset_of(data: Any, y: Any = None, **job: Any) -> Dataset:
    return data if isinstance(data, Dataset) and y is None else Dataset(data, y=y, **job)
