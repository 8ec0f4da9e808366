"""A list of numbers of one length, such as an embedding."""

from typing import Any, Literal, Self

import numpy as np
from pydantic import Field

from widemargin.features.encoders.base import Context, Encoder, present
from widemargin.tables import Series
from widemargin.tables.series import Floats
from widemargin.tables.table import Raw
from widemargin.tables.values import as_list, stack_vectors, vector_fault


class Vector(Encoder):
    type: Literal["vector"] = "vector"
    mean: tuple[float, ...] = Field(min_length=1)

    @classmethod
    def fit(cls, name: str, cells: Series, weights: Floats | None, transform: Any) -> Self:
        vectors, shares = present(cells.as_numbers(), weights)
        return cls(name=name, mean=(shares @ vectors).tolist())

    @property
    def width(self) -> int:
        return len(self.mean)

    @property
    def is_scaled(self) -> bool:
        return True

    @property
    def is_plain(self) -> bool:
        return True

    def feature(self, j: int) -> int:
        return j

    def encode(self, raw: Raw, context: Context) -> Floats:
        if (
            isinstance(raw, Series)
            and raw.type == "vector"
            and raw.as_numbers().shape[1] == self.width
        ):
            vectors = raw.as_numbers()
        else:
            marks, sent = context.notation.marks, raw.values() if isinstance(raw, Series) else raw
            values = [
                None if type(value) is str and value in marks else as_list(value) for value in sent
            ]
            vectors, wrong = stack_vectors(values, self.width)
            context.refuse(
                self.name, values, None, wrong, lambda value: vector_fault(value, self.width)
            )
        return context.fill(self, vectors, np.isnan(vectors[:, 0]), self.mean)
