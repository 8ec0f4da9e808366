"""A list of numbers of one length, such as an embedding."""

from typing import Any, Literal, Self

import numpy as np
from pydantic import Field

from app.features.encoders.base import Encoder, Intake, present
from app.tables import Cells
from app.tables.cells import Floats
from app.tables.table import Raw
from app.tables.values import as_list, stack_vectors, vector_fault


class Vector(Encoder):
    type: Literal["vector"] = "vector"
    mean: tuple[float, ...] = Field(min_length=1)

    @classmethod
    def fit(cls, name: str, cells: Cells, weights: Floats | None, transform: Any) -> Self:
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

    def encode(self, raw: Raw, intake: Intake) -> Floats:
        if (
            isinstance(raw, Cells)
            and raw.type == "vector"
            and raw.as_numbers().shape[1] == self.width
        ):
            vectors = raw.as_numbers()
        else:
            marks, sent = intake.notation.marks, raw.values() if isinstance(raw, Cells) else raw
            values = [
                None if type(value) is str and value in marks else as_list(value) for value in sent
            ]
            vectors, wrong = stack_vectors(values, self.width)
            intake.refuse(
                self.name, values, None, wrong, lambda value: vector_fault(value, self.width)
            )
        return intake.fill(self, vectors, np.isnan(vectors[:, 0]), self.mean)
