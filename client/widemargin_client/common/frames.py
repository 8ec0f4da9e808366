"""Rows in pandas, in polars or as dicts, and answers in the same kind.

A library is looked up among those that are already imported: whoever has its frame has loaded it.
"""

import json
import sys
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from . import dtypes
from .dtypes import FLOAT, Dtype
from .values import plain

_CELLS = 200_000  # held as Python objects at a time
_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode


class UserFrame(ABC):
    def __init__(self, data: Any, labels: Sequence[Any]) -> None:
        self.data = data
        self.labels = {str(label): label for label in labels}  # by the name that is sent
        if len(self.labels) < len(labels):
            name = Counter(map(str, labels)).most_common(1)[0][0]
            raise ValueError(f"More than one column is called {name!r}. Rename or drop the others.")

    def __len__(self) -> int:
        return len(self.data)

    @abstractmethod
    def cells(self, name: str, rows: slice) -> list[Any]: ...

    @abstractmethod
    def dtype(self, name: str) -> Dtype: ...

    @abstractmethod
    def series(self, name: str, values: list[Any], dtype: Dtype | None = None) -> Any:
        """A value for each row."""

    @abstractmethod
    def table(self, columns: Mapping[Any, Any]) -> Any:
        """From such series."""

    def lines(self, names: Sequence[str]) -> Iterator[bytes]:
        """Each row as a JSON object."""
        if not names and len(self.data):
            raise ValueError("The frame has no columns.")
        step = _CELLS // (len(names) or 1) + 1
        for start in range(0, len(self.data), step):
            columns = [self.plain(name, slice(start, start + step)) for name in names]
            for row in zip(*columns, strict=True):
                yield _encode(dict(zip(names, row, strict=True))).encode()

    def plain(self, name: str, rows: slice) -> list[Any]:
        found = []
        try:
            for cell in self.cells(name, rows):
                found.append(plain(cell))
        except TypeError as error:
            place = f"Row {rows.start + len(found)}, column {name!r}"
            raise TypeError(f"{place}: {error}. Convert the column, or drop it.") from None
        return found


class Pandas(UserFrame):
    def cells(self, name: str, rows: slice) -> list[Any]:
        # As objects, since a categorical of integers with a gap would list them as floats.
        return list(self.column(name).iloc[rows].astype(object))

    def dtype(self, name: str) -> Dtype:
        return dtypes.of_pandas(self.column(name))

    def series(self, name: str, values: list[Any], dtype: Dtype | None = None) -> Any:
        label = self.labels.get(name, name)
        return dtypes.to_pandas(values, dtype).set_axis(self.data.index).rename(label)

    def table(self, columns: Mapping[Any, Any]) -> Any:
        # By position, since series would be aligned by an index that may repeat.
        own = {label: series.reset_index(drop=True) for label, series in columns.items()}
        return sys.modules["pandas"].DataFrame(own, range(len(self.data))).set_axis(self.data.index)

    def column(self, name: str) -> Any:
        return self.data[self.labels[name]]


class Polars(UserFrame):
    def cells(self, name: str, rows: slice) -> list[Any]:
        column = self.column(name)[rows]
        if column.dtype == sys.modules["polars"].Duration("ns"):  # finer than a timedelta
            return [None if n is None else n / 10**9 for n in column.to_physical()]
        return list(column.to_list())

    def column(self, name: str) -> Any:
        return self.data[name]

    def dtype(self, name: str) -> Dtype:
        return dtypes.of_polars(self.data[name].dtype)

    def series(self, name: str, values: list[Any], dtype: Dtype | None = None) -> Any:
        return dtypes.to_polars(values, dtype).alias(name)

    def table(self, columns: Mapping[Any, Any]) -> Any:
        return sys.modules["polars"].DataFrame({str(k): series for k, series in columns.items()})


class Records(UserFrame):
    """A list of dicts. Its answers are lists, and dicts of lists."""

    def __init__(self, data: Sequence[Mapping[Any, Any]]) -> None:
        super().__init__(data, list({label: None for row in data for label in row}))

    def cells(self, name: str, rows: slice) -> list[Any]:
        return [row.get(self.labels[name]) for row in self.data[rows]]

    def dtype(self, name: str) -> Dtype:
        return dtypes.of_objects(self.cells(name, slice(None)))

    def series(self, name: str, values: list[Any], dtype: Dtype | None = None) -> Any:
        return dtypes.to_objects(values, dtype)

    def table(self, columns: Mapping[Any, Any]) -> Any:
        return dict(columns)


def frame_of(data: Any) -> UserFrame:
    for library, kind in (("pandas", Pandas), ("polars", Polars)):
        if (module := sys.modules.get(library)) and isinstance(data, module.DataFrame):
            return kind(data, list(data.columns))
    if isinstance(data, list) and all(isinstance(row, Mapping) for row in data):
        return Records(data)
    raise TypeError(
        f"Rows cannot be a {type(data).__name__}. Pass a pandas or polars DataFrame, a list of "
        "dicts, or a file's path."
    )


def categorical(frame: UserFrame, types: Mapping[str, Dtype], labels: str | None) -> list[str]:
    """The columns that are categories. The texts of `labels`, a column of classes, are too."""
    texts = not isinstance(frame, Records) and types.get(labels or "", FLOAT).name.startswith(
        ("object", "str")
    )
    return [
        k for k, dtype in types.items() if dtype.categories is not None or (texts and k == labels)
    ]
