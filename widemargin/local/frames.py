"""A user's frame or matrix as columns, with the values that the client would have sent."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from widemargin.common import dtypes
from widemargin.common.dtypes import Dtype
from widemargin.common.frames import Pandas, Polars, UserFrame, frame_of
from widemargin.errors import InvalidInput
from widemargin.tables import Frame, Series, Source
from widemargin.tables.names import LABELS, unnamed
from widemargin.tables.series import EXACT_INTEGERS
from widemargin.tables.table import Raw


class Matrix(UserFrame):
    """Rows with no names, dense or sparse. Its answers are arrays, and dicts of arrays."""

    def __init__(self, data: Any) -> None:
        if not (sparse.issparse(data) or isinstance(data, np.ndarray)):
            data = np.array(data, object)
        if data.ndim != 2:
            detail = "A matrix needs rows of one length. For one row send [[4, 5]], not [4, 5]."
            raise InvalidInput("invalid-rows", detail)
        is_sparse = sparse.issparse(data)
        names = [] if is_sparse else [*map(unnamed, range(data.shape[1]))]
        super().__init__(data if is_sparse else np.asarray(data), names)

    def __len__(self) -> int:
        return int(self.data.shape[0])

    def column(self, name: str) -> Any:
        return self.data[:, int(name[1:]) - 1]

    def cells(self, name: str, rows: slice) -> list[Any]:
        return list(self.column(name)[rows])

    def dtype(self, name: str) -> Dtype:
        return Dtype("object")

    def series(self, name: str, values: list[Any], dtype: Dtype | None = None) -> Any:
        if dtype == dtypes.FLOAT:
            return np.array(values, float)
        objects = dtypes.to_objects(values, dtype)
        is_plain = len(kinds := {*map(type, objects)}) == 1 and kinds <= {bool, int, float, str}
        return np.array(objects) if is_plain else np.fromiter(objects, object, len(objects))

    def table(self, columns: Mapping[Any, Any]) -> Any:
        return dict(columns)


def user_frame(data: Any) -> UserFrame:
    is_nested = isinstance(data, list) and data and isinstance(data[0], list | tuple | np.ndarray)
    is_matrix = is_nested or isinstance(data, np.ndarray) or sparse.issparse(data)
    return Matrix(data) if is_matrix else frame_of(data)


def as_column(y: Any) -> UserFrame:
    """Labels of any kind, as a frame whose one column is `y`."""
    if (pandas := sys.modules.get("pandas")) and isinstance(y, pandas.Series):
        return frame_of(y.to_frame(LABELS))
    if hasattr(y, "alias"):
        return frame_of(y.alias(LABELS).to_frame())
    if np.ndim(y) != 1:
        raise InvalidInput(
            "invalid-rows", "`y` must have one label for each row, in one dimension."
        )
    return frame_of([{LABELS: label} for label in y])


def columns(
    frame: UserFrame, names: Sequence[str], source: Source, y: UserFrame | None = None
) -> Frame:
    is_matrix, n_rows = isinstance(frame, Matrix), len(frame)
    source.limits.check_rows(n_rows)
    source.found |= {"format": "json" if is_matrix else "jsonl", "header": not is_matrix}
    cells, more = {name: _raw(frame, name) for name in names}, dict[str, Any]()
    if y is not None:
        if len(y) != n_rows:
            detail = f"There are {n_rows:,} rows and {len(y):,} labels. Give one for each row."
            raise InvalidInput("wrong-length", detail)
        if LABELS in cells:
            detail = "The rows have a column 'y', and so do the labels. Rename it."
            raise InvalidInput("repeated-name", detail)
        cells[LABELS], more["labels_apart"] = y.plain(LABELS, slice(0, None)), True
    if sparse.issparse(frame.data):
        matrix = more["sparse"] = _canonical(frame.data)
        source.limits.check_features(matrix.shape[1])
        source.found |= {"format": "libsvm", "header": None, "n_features": matrix.shape[1]}
    return source.frame(n_rows, cells, omits_zeros=not is_matrix, **more)


def _raw(frame: UserFrame, name: str) -> Raw:
    """Numbers need not become Python objects."""
    if isinstance(frame, Matrix | Pandas | Polars):
        column = frame.column(name)
        kind = str(column.dtype).lower()
        if kind.startswith(("int", "uint", "float")) and not kind.startswith("interval"):
            numbers, whole = np.array(column, float), not kind.startswith("float")
            if not (np.abs(numbers) >= (EXACT_INTEGERS if whole else np.inf)).any():
                return Series("number", numbers, whole=whole)
    return frame.plain(name, slice(0, None))


def _canonical(data: Any) -> Any:
    matrix = sparse.csr_array(data, dtype=np.float64, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if not np.isfinite(matrix.data).all():
        detail = "The sparse matrix has NaN or infinity. Put finite numbers there."
        raise InvalidInput("not-finite", detail)
    matrix.indices, matrix.indptr = (a.astype(np.int32) for a in (matrix.indices, matrix.indptr))
    return matrix
