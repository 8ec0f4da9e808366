"""Reads the rows to explain, and keeps their values as they were sent."""

import math
from contextlib import suppress
from typing import Any

from solver.arrays import dense
from widemargin.errors import InvalidInput, Notes
from widemargin.features import Recipe
from widemargin.features.encoders.number import Number
from widemargin.features.locating import locate
from widemargin.insight.schemas import MOST_ROWS
from widemargin.prediction.reading import Encoded, Reader
from widemargin.tables import Frame, Limits, parse_json


class KeepingReader(Reader):
    """Plain numbers and LIBSVM rows keep nothing, since their features are their values."""

    def frame(self, frame: Frame) -> Encoded:
        refuse_too_many(frame.n_rows)
        recipe, reader = self.recipe, Reader(*self)
        if recipe.sparse or frame.sparse is not None:
            return reader.frame(frame)
        locate(frame, recipe.expected, (), Notes())  # so that a refusal does not speak of `keep`
        batch = reader._replace(keep=[column.name for column in recipe.inputs]).frame(frame)
        kept = dict(batch.kept)
        for column, start in zip(recipe.inputs, recipe.starts, strict=False):
            if isinstance(column, Number) and str in map(type, kept[column.name]):
                features = dense(batch.X[:, [start]])[:, 0].tolist()
                pairs = zip(kept[column.name], features, strict=True)
                kept[column.name] = [_as_number(column, *pair) for pair in pairs]
        return batch._replace(kept=kept)


def read_one_row(recipe: Recipe, limits: Limits, text: str, slug: str, lead: str) -> Encoded:
    """From JSON. If it is no row, the refusal has that `slug` and opens with `lead`."""
    row = None
    with suppress(InvalidInput):
        row = parse_json(text.encode(), limits)
    if not isinstance(row, list | dict):
        example = '[4, 5] or {"age": 40, "city": "Oslo"}'
        raise InvalidInput(slug, f"{lead} one row in JSON, such as {example}.")
    return KeepingReader(recipe, limits).rows([row])


def refuse_too_many(rows: int) -> None:
    if rows > MOST_ROWS:
        detail = f"There are {rows:,} rows, and the limit is {MOST_ROWS:,}. Send fewer at a time."
        raise InvalidInput("too-many-rows", detail)


def _as_number(column: Number, sent: Any, feature: float) -> Any:
    """A file's "3.50" is the number, if that is how the model read it."""
    with suppress(ValueError):
        if isinstance(sent, str) and math.isclose(column.transformed(float(sent)), feature):  # type: ignore[arg-type]
            return float(sent)
    return sent
