"""A user's frame or matrix as columns, with the values that the client would have sent."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from widemargin.common import dtypes
from widemargin.common.dtypes import Dtype
from widemargin.common.frames import Pandas, Polars, Records, UserFrame, frame_of
from widemargin.errors import InvalidInput
from widemargin.tables import Frame, Series, Source
from widemargin.tables.names import LABELS, unnamed
from widemargin.tables.series import EXACT_INTEGERS
from widemargin.tables.table import Raw


class Matrix(Records):
    """Rows with no names, dense or sparse. Its answers are arrays, and dicts of arrays."""

    def __init__(self, data: Any) -> None:
        if not ((is_sparse := sparse.issparse(data)) or isinstance(data, np.ndarray)):
            data = np.array(data, object)
        if data.ndim != 2:
            detail = "A matrix needs rows of one length. For one row send [[4, 5]], not [4, 5]."
            raise InvalidInput("invalid-rows", detail)
        if np.ma.isMaskedArray(data):
            data = np.array(data.tolist(), object)  # with None for what is masked
        names = [] if is_sparse else [*map(unnamed, range(data.shape[1]))]
        UserFrame.__init__(self, data if is_sparse else np.asarray(data), names)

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


def user_frame(data: Any) -> UserFrame:
    is_nested = isinstance(data, list) and data and isinstance(data[0], list | tuple | np.ndarray)
    is_matrix = is_nested or isinstance(data, np.ndarray) or sparse.issparse(data)
    return Matrix(data) if is_matrix else frame_of(data)


def as_column(y: Any, rows: UserFrame, target: str | None) -> UserFrame:
    """Labels as a frame of one column: a model's `target`, or else a name that the rows lack."""
    name = own if isinstance(own := getattr(y, "name", None), str) and own else LABELS
    while name in rows.labels:
        name += "_"
    name = LABELS if isinstance(rows, Matrix) else target or name
    if np.ndim(y) != 1 or not 0 < len(y) == len(rows):
        detail = f"There are {len(rows):,} rows, and `y` has the shape {np.shape(y)}."
        raise InvalidInput("wrong-length", f"{detail} Give rows, and one label for each.")
    if isinstance(y, np.ndarray) and y.dtype.kind in "mM":
        y = y.astype(f"{y.dtype.kind}8[us]").tolist()
    return frame_of(y.to_frame(name) if hasattr(y, "to_frame") else [{name: each} for each in y])


def columns(
    frame: UserFrame, names: Sequence[str], source: Source, y: UserFrame | None = None
) -> Frame:
    is_matrix, n_rows = isinstance(frame, Matrix), len(frame)
    source.limits.check_rows(n_rows)
    source.found |= {"format": "json" if is_matrix else "jsonl", "header": not is_matrix}
    cells, more = {name: _raw(frame, name) for name in names}, dict[str, Any]()
    if y is not None:
        (name,) = y.labels
        cells[name], more["labels_apart"] = y.plain(name, slice(0, None)), name == LABELS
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
