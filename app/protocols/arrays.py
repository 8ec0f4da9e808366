"""Arrays as a model's rows: one matrix, or a column under each name.

An array of numbers has NaN for a gap. Any other holds JSON's values as objects, with None.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.errors import InvalidInput
from app.models.cache import Loaded
from app.prediction.service import Predictor, Prepared
from app.preparation import Recipe
from app.preparation.locating import wrong_width
from app.tables import Cells, ReadOptions
from app.tables.cells import EXACT_INTEGERS, plain_numbers
from app.tables.context import Context, Hint, no_rows
from app.tables.inference import refuse_infinity
from app.tables.json_rows import from_values
from app.tables.names import counted, fold, listing, match_names, position_of, show, unnamed

Array = NDArray[Any]

_BAND = 1 << 16  # values that are converted without letting go of the GIL
_NO_OPTIONS = ReadOptions()


def to_array(values: list[Any], what: str) -> Array:
    """A JSON list of values as a vector, or one of lists as a matrix."""
    shape, items = [len(values)], iter(values)
    if values and type(values[0]) is list:
        shape.append(len(values[0]))
        items = chain.from_iterable(values)
        for number, row in enumerate(values):
            if type(row) is not list or len(row) != shape[1]:
                raise InvalidInput(
                    "ragged-row",
                    f"{what}: row {number} is not a list of {counted(shape[1], 'value')}, as row 0 "
                    "is. Give every row the same number, with null for a missing value.",
                )
    bands = [_band(band) for band in iter(lambda: list(islice(items, _BAND)), [])]
    return np.concatenate(bands or [np.empty(0)]).reshape(shape)


def _band(values: list[Any]) -> Array:
    if set(map(type, values)) <= {int, float}:
        numbers = np.array(values, np.float64)
        if np.abs(numbers).max() < EXACT_INTEGERS:
            return numbers
    return np.fromiter(values, object, len(values))


def _is_ready(matrix: Array, recipe: Recipe) -> bool:
    """Whether these numbers are the features as they stand, with nothing to fill or refuse."""
    return (
        matrix.dtype.kind in "fiu"
        and matrix.shape[1] == recipe.width
        and recipe.takes_matrix
        and not recipe.missing  # a mark such as -999 looks like any other number
        and bool(np.isfinite(matrix).all())
    )


@dataclass(frozen=True)
class Arranger:
    """`untyped` names the arrays in which a number can only be written as text."""

    predictor: Predictor
    model: Loaded
    untyped: Collection[str] = ()

    @property
    def _recipe(self) -> Recipe:
        return self.model.artifact.recipe

    def named(self, arrays: Sequence[tuple[str, Array]], *, frame: bool = False) -> Prepared:
        """A lone array is the matrix, unless it is a column by its name or as part of a `frame`."""
        if not arrays:
            raise no_rows()
        first, lone = arrays[0]
        is_column = lone.shape[1:] in ((), (1,)) and (frame or self._is_column(first))
        if len(arrays) == 1 and not is_column:
            return self.matrix(lone, untyped=first in self.untyped)
        for name, array in arrays:
            if array.shape not in ((len(lone),), (len(lone), 1)):
                raise InvalidInput(
                    "wrong-shape",
                    f"The input {show(name)} has the shape {list(array.shape)}, where a column of "
                    f"{counted(len(lone), 'row')} was expected. Send one matrix alone, or one "
                    "input for each column, all of the same length.",
                )
        names, columns = [name for name, _ in arrays], [array.ravel() for _, array in arrays]
        return self._through_table(columns, names, [name in self.untyped for name in names])

    def matrix(
        self, matrix: Array, names: list[str] | None = None, *, untyped: bool = False
    ) -> Prepared:
        recipe = self._recipe
        if matrix.ndim == 1:
            matrix = matrix.reshape((-1, 1) if recipe.n_columns == 1 else (1, -1))
        height, width = matrix.shape
        if not matrix.size:
            raise no_rows()
        self.predictor.limits.check_rows(height)
        if names is None or self._are_positions(names):
            names = None
            self._check_width(width)
        if (names is None or tuple(names) == recipe.expected.used) and _is_ready(matrix, recipe):
            return matrix.astype(np.float64, order="C"), []
        self.predictor.limits.check_columns(width)
        return self._through_table(list(matrix.T), names, [untyped] * width)

    def _is_column(self, name: str) -> bool:
        if self._recipe.sparse:
            return position_of(fold(name)) is not None
        return bool(match_names(self._recipe.expected.used, [name]))

    def _are_positions(self, names: list[str]) -> bool:
        """pandas numbers the columns of a frame that has no names."""
        return "0" not in self._recipe.names and all(n == str(j) for j, n in enumerate(names))

    def _check_width(self, width: int) -> None:
        """Before any work is spent on each column."""
        sparse, expected = self._recipe.sparse, self._recipe.expected
        if sparse and width not in (sparse.width, sparse.n_features):
            raise wrong_width(width, sparse.width, "its features, zeros included")
        if not sparse and not expected.layouts(width, in_json=True):
            raise wrong_width(width, len(expected.used), listing(expected.used, most=10))

    def _through_table(
        self, columns: list[Array], names: list[str] | None, untyped: list[bool]
    ) -> Prepared:
        limits, recipe = self.predictor.limits, self._recipe
        limits.check_rows(len(columns[0]))
        limits.check_columns(len(columns))
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            detail = f"The column {show(repeated[0])} is sent more than once. Send each once."
            raise InvalidInput("repeated-name", detail)
        named = names is not None and not self._are_positions(names)
        # Named columns are read as a typed file's, which cannot leave out one that is all zeros.
        found = {"format": "parquet" if named else "json", "header": named}
        ctx = Context(_NO_OPTIONS, limits, recipe.expected, found=found)
        hints = ctx.hints(
            names if names and named else [unnamed(j) for j in range(len(columns))], named=named
        )
        cells = {}
        for hint, column, is_untyped in zip(hints, columns, untyped, strict=True):
            if is_untyped and hint.type is None:  # a LIBSVM feature, or a column that is not used
                feature = recipe.sparse and self._is_column(hint.name)
                hint = replace(hint, type="number" if feature else "text")
            cells[hint.name] = _cells(hint, column, is_untyped, ctx)
        return self.predictor.from_table(self.model, ctx.table(len(columns[0]), cells))


def _cells(hint: Hint, column: Array, untyped: bool, ctx: Context) -> Cells:
    if column.dtype.kind in "fiu":
        with np.errstate(invalid="ignore"):  # a signalling NaN is a gap like any other
            numbers = column.astype(np.float64) + 0.0
        refuse_infinity(hint.name, numbers)
        if column.dtype.kind == "f" or (np.abs(numbers) < EXACT_INTEGERS).all():
            return plain_numbers(numbers)
    values = column.tolist()
    if untyped and hint.type == "number":
        values = [_number(value) if type(value) is str else value for value in values]
    return from_values(hint, values, ctx)


def _number(text: str) -> float | str:
    """Other text stays, to be found among the marks for a gap or refused."""
    try:
        number = float(text)
    except ValueError:
        return text
    return number if number == number else text
