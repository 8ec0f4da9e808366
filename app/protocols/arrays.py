"""Arrays as a model's rows: one matrix, or a column under each name.

An array of numbers has NaN for a gap. Any other holds JSON's values as objects, with None.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.errors import InvalidInput
from widemargin.features import Recipe
from widemargin.features.locating import wrong_width
from widemargin.prediction.reading import Encoded, Reader
from widemargin.tables import Series
from widemargin.tables.formats.source import no_rows
from widemargin.tables.names import counted, fold, listing, match_names, position_of, show, unnamed
from widemargin.tables.series import EXACT_INTEGERS, plain_numbers
from widemargin.tables.table import Raw

Array = NDArray[Any]

_BAND = 1 << 16  # values that are converted without letting go of the GIL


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


def read_named(
    reader: Reader, arrays: Sequence[tuple[str, Array]], *, frame: bool = False
) -> Encoded:
    """A lone array is the matrix, unless it is a column by its name or as part of a `frame`."""
    if not arrays:
        raise no_rows()
    recipe, (first, lone) = reader.recipe, arrays[0]
    vectors = vectors_among(recipe, [name for name, _ in arrays])
    is_column = lone.shape[1:] in ((), (1,)) and (frame or _is_column(recipe, first))
    holds_lists = lone.ndim == 1 and lone.dtype == object and list in map(type, lone)
    if len(arrays) == 1 and not holds_lists and (first in vectors or not is_column):
        return read_matrix(reader, lone)
    for name, array in arrays:
        if len(array) != len(lone) or (array.shape[1:] not in ((), (1,)) and name not in vectors):
            raise InvalidInput(
                "wrong-shape",
                f"The input {show(name)} has the shape {list(array.shape)}, where a column of "
                f"{counted(len(lone), 'row')} was expected. Send one matrix alone, or one "
                "input for each column, all of the same length.",
            )
    columns = [array if name in vectors else array.ravel() for name, array in arrays]
    return _read_columns(reader, columns, [name for name, _ in arrays])


def vectors_among(recipe: Recipe, names: list[str]) -> set[str]:
    own = [column.name for column in recipe.inputs if column.type == "vector"]
    return set(match_names(own, names).values()) if own and names else set()


def read_matrix(reader: Reader, matrix: Array, names: list[str] | None = None) -> Encoded:
    recipe, expected = reader.recipe, reader.recipe.expected
    lone_vector = [*expected.types.values()] == ["vector"] and matrix.dtype != object and not names
    if matrix.ndim == 1:
        matrix = matrix.reshape((-1, 1) if recipe.n_columns == 1 and not lone_vector else (1, -1))
    if not matrix.size:
        raise no_rows()
    reader.limits.check_rows(len(matrix))
    names, width = (
        None if names is None or _are_positions(recipe, names) else names,
        matrix.shape[1],
    )
    ready = recipe.is_plain and matrix.dtype.kind in "fiu" and width == recipe.width
    if ready and (names is None or tuple(names) == expected.used) and np.isfinite(matrix).all():
        return Encoded(matrix.astype(np.float64, order="C"), [])
    if lone_vector:
        return _read_columns(reader, [matrix], [*expected.used])
    # Before any work is spent on each column.
    if names is None and recipe.sparse and width not in (recipe.width, expected.n_features):
        raise wrong_width(width, recipe.width, "its features, zeros included")
    if names is None and not recipe.sparse and not expected.layouts(width, in_json=True):
        raise wrong_width(width, len(expected.used), listing(expected.used, most=10))
    reader.limits.check_columns(width)
    return _read_columns(reader, list(matrix.T), names)


def _is_column(recipe: Recipe, name: str) -> bool:
    if recipe.sparse:
        return position_of(fold(name)) is not None
    return bool(match_names(recipe.expected.used, [name]))


def _are_positions(recipe: Recipe, names: list[str]) -> bool:
    """pandas numbers the columns of a frame that has no names."""
    return "0" not in recipe.names and all(name == str(j) for j, name in enumerate(names))


def _read_columns(reader: Reader, columns: list[Array], names: list[str] | None) -> Encoded:
    reader.limits.check_rows(len(columns[0]))
    reader.limits.check_columns(len(columns))
    for name in (name for name, count in Counter(names).items() if count > 1):
        detail = f"The column {show(name)} is sent more than once. Send each once."
        raise InvalidInput("repeated-name", detail)
    source, named = reader.source(), names is not None and not _are_positions(reader.recipe, names)
    source.found |= {"format": "json", "header": named}
    keys = names if names and named else map(unnamed, range(len(columns)))
    return reader.frame(
        source.frame(len(columns[0]), dict(zip(keys, map(_raw, columns), strict=True)))
    )


def _raw(column: Array) -> Raw:
    if column.dtype.kind in "fiu":
        with np.errstate(invalid="ignore"):  # a signalling NaN is a gap like any other
            numbers = column.astype(np.float64) + 0.0
        if column.ndim > 1 and np.isfinite(numbers).all():
            return Series("vector", numbers)
        if column.ndim == 1 and (
            column.dtype.kind == "f" or (np.abs(numbers) < EXACT_INTEGERS).all()
        ):
            with np.errstate(invalid="ignore"):
                return plain_numbers(numbers)
    return list(column.tolist())
