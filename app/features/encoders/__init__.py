"""One encoder for each type of column. Its fields are what it has learned, and its stored form."""

from typing import Annotated, get_args

from pydantic import Field

from app.features.encoders.base import Encoder, Input
from app.features.encoders.category import Category
from app.features.encoders.date import Date
from app.features.encoders.number import Number
from app.features.encoders.text import Text
from app.features.encoders.vector import Vector
from app.tables import Cells
from app.tables.dates import unit_of

_Any = Number | Category | Date | Text | Vector
StoredEncoder = Annotated[_Any, Field(discriminator="type")]
ENCODERS: dict[str, type[Encoder]] = {
    each.model_fields["type"].default: each for each in get_args(_Any)
}


def kind_of(cells: Cells, transform: str | None) -> str:
    """The encoder's type: the column's own, unless the transform is another's."""
    if transform == "category":
        return "category"
    is_time = transform in Date.TRANSFORMS and cells.type == "number"
    return "date" if is_time and unit_of(cells.as_numbers()) else cells.type


__all__ = ["ENCODERS", "Encoder", "Input", "StoredEncoder", "kind_of"]
