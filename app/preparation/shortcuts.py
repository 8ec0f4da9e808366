"""JSON rows straight to features, for the requests that need no warning and no refusal.

Anything out of the ordinary gives None, and the caller takes the long way through a table. So the
rules for odd input live in one place.
"""

import struct
from collections.abc import Sequence
from itertools import accumulate, chain, starmap
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from app.preparation.inputs import Input
from app.preparation.matrices import Rows, SparseFeatures, stays_dense
from app.tables import Expected
from app.tables.dates import to_days
from app.tables.json_rows import is_scalar
from app.tables.names import position_of

_NUMBERS = frozenset((int, float))
_LONGEST_INTEGER = 2.0**63


class Shortcuts:
    def __init__(
        self,
        inputs: Sequence[Input],
        sparse: SparseFeatures | None,
        expected: Expected,
        takes_matrix: bool,
    ) -> None:
        starts = [0, *accumulate(column.width for column in inputs)]
        self._steps = list(zip(inputs, starts, strict=False))
        self._width = sparse.width if sparse else starts[-1]
        self._sparse = sparse
        self._expected = expected
        self._known = frozenset(expected.names)
        self._off = bool(expected.missing)  # a mark such as -999 looks like any other number
        self._takes_matrix = takes_matrix
        self._pack = struct.Struct(f"{self._width}d").pack

    def convert(self, X: list[Any], plain: bool) -> Rows | None:
        if self._off:
            return None
        try:
            if type(X[0]) is dict:
                return self._sparse_objects(X) if self._sparse else self._objects(X)
            if self._takes_matrix and len(X[0]) == self._width > 0:
                return self._number_arrays(X, plain)
            layouts = self._expected.layouts(len(X[0]), in_json=True)
            if self._sparse or len(layouts) != 1 or set(map(type, X)) != {list}:
                return None
            return self._objects([dict(zip(layouts[0], row, strict=True)) for row in X])
        except (struct.error, TypeError, ValueError, KeyError, OverflowError):
            return None

    def _number_arrays(self, X: list[Any], plain: bool) -> Rows | None:
        # Packing checks each row's length, and refuses strings and null as NumPy would not.
        packed = bytearray().join(starmap(self._pack, X))
        matrix = np.ndarray((len(X), self._width), np.float64, packed)
        if plain:
            return matrix
        if not np.isfinite(matrix).all():
            return None
        # It does let booleans through, which can hide only in a row that has a 0 or a 1.
        suspects = np.flatnonzero(((matrix == 0) | (matrix == 1)).any(axis=1)).tolist()
        values = chain.from_iterable(map(X.__getitem__, suspects))
        return matrix if _NUMBERS.issuperset(map(type, values)) else None

    def _objects(self, X: list[Any]) -> Rows | None:
        if not stays_dense(len(X), len(self._steps), self._width):
            return None
        matrix = np.zeros((len(X), self._width))
        cells = matrix.reshape(-1).data  # a memoryview takes single values faster than NumPy
        for i, row in enumerate(X):
            if type(row) is not dict or not self._known.issuperset(row):
                return None
            if len(row) > len(self._steps) and not all(map(is_scalar, row.values())):
                return None
            offset = i * self._width
            for column, start in self._steps:
                value = row[column.name]
                if column.type == "category":
                    place = column.vocabulary.find(value) if value not in (None, "") else -1
                    if place < 0:
                        return None
                    start, value = start + place, 1.0
                elif column.type == "date":
                    value = to_days(value, column.date_order)
                if type(value) not in _NUMBERS or not abs(value) < _LONGEST_INTEGER:
                    return None
                cells[offset + start] = float(value)  # type: ignore[call-overload]
        return matrix

    def _sparse_objects(self, X: list[Any]) -> Rows | None:
        if not (self._sparse and self._sparse.is_identity):
            return None
        entries: list[tuple[int, float]] = []
        indptr = [0]
        for row in X:
            if type(row) is not dict:
                return None
            found = []
            for name, value in row.items():
                j = position_of(name)
                if j is None and name == self._expected.target and is_scalar(value):
                    continue
                if j is None or j >= self._width or type(value) not in _NUMBERS:
                    return None
                if not abs(value) < _LONGEST_INTEGER:
                    return None
                if value:
                    found.append((j, value))
            entries += sorted(found)
            indptr.append(len(entries))
        indices = np.array([j for j, _ in entries], dtype=np.int32)
        data = np.array([value for _, value in entries], dtype=np.float64)
        return csr_array((data, indices, np.array(indptr, np.int32)), shape=(len(X), self._width))
