"""One encoder for each type of column. Its fields are what it has learned, and its stored form."""

from typing import Annotated, get_args

from pydantic import Field

from widemargin.features.encoders.base import Encoder, Input
from widemargin.features.encoders.category import Category
from widemargin.features.encoders.date import Date
from widemargin.features.encoders.number import Number
from widemargin.features.encoders.text import Text
from widemargin.features.encoders.vector import Vector
from widemargin.tables import Series
from widemargin.tables.dates import unit_of

_Any = Number | Category | Date | Text | Vector
StoredEncoder = Annotated[_Any, Field(discriminator="type")]
ENCODERS: dict[str, type[Encoder]] = {
    each.model_fields["type"].default: each for each in get_args(_Any)
}


def kind_of(cells: Series, transform: str | None) -> str:
    """The encoder's type: the column's own, unless the transform is another's."""
    if transform == "category":
        return "category"
    is_time = transform in Date.TRANSFORMS and cells.type == "number"
    return "date" if is_time and unit_of(cells.as_numbers()) else cells.type


__all__ = ["ENCODERS", "Encoder", "Input", "StoredEncoder", "kind_of"]
