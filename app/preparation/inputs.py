"""One input column of a model, and how a table's column is read as it."""

from functools import cached_property
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from app.errors import InvalidInput, Notice
from app.preparation.matching import AMBIGUOUS, UNSEEN, Vocabulary
from app.tables import Cells, Value
from app.tables.cells import Floats, Indices, spread
from app.tables.dates import DateOrder, is_date, to_days
from app.tables.names import counted, listing, show


class Input(BaseModel):
    """A column that the model uses."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: str
    type: Literal["number", "category", "date"]
    categories: tuple[Value, ...] = Field(
        default=(), description="Each has a 0/1 feature, in this order."
    )
    fill: Value | None = Field(
        default=0.0, description="What replaces a gap: the mean, or the commonest category."
    )
    date_order: DateOrder | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.type == "category":
            if self.fill is not None and self.fill not in self.categories:
                raise ValueError("the fill is none of the categories")
        elif self.categories or type(self.fill) not in (int, float):
            raise ValueError("a number or date has a number as its fill, and no categories")
        return self

    @property
    def width(self) -> int:
        return len(self.categories) if self.type == "category" else 1

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.categories)


class Converter:
    """Reads columns as inputs, and keeps count of what had to be filled in or was not known."""

    def __init__(
        self,
        rows: Indices | None,
        marks: frozenset[str],
        number_marks: frozenset[str],
        from_text: bool,
    ) -> None:
        self._rows = rows
        self._marks = marks
        self._number_marks = number_marks
        self._from_text = from_text  # so that "007" may be a number, as it may not in JSON
        self._numeric_marks = [x for x in map(_as_float, marks) if x == x]
        self._filled: dict[str, int] = {}
        self._notices: list[Notice] = []

    def convert(self, wanted: Input, cells: Cells) -> Floats:
        """The numbers, days, or places among the categories, with UNSEEN for a new one."""
        if self._rows is not None:
            cells = cells.take(self._rows)
        if wanted.type == "category":
            values = self._places(wanted, cells)
            fill = UNSEEN if wanted.fill is None else wanted.vocabulary.find(wanted.fill)
        else:
            values = self._numbers(wanted, cells)
        gaps = np.isnan(values)
        if not gaps.any():
            return values
        self._filled[wanted.name] = int(np.count_nonzero(gaps))
        return np.where(gaps, fill if wanted.type == "category" else wanted.fill or 0.0, values)

    def notices(self) -> list[Notice]:
        return gap_notices(self._filled) + self._notices

    def _numbers(self, wanted: Input, cells: Cells) -> Floats:
        if cells.type == wanted.type and not cells.problem:
            numbers = cells.as_numbers()
        else:
            codes, levels = cells.coded()
            per_level = [self._number(wanted, level) for level in levels]
            if None in per_level:
                raise self._refusal(wanted, cells, per_level.index(None))
            numbers = spread(np.array(per_level, dtype=np.float64), codes)
        if self._numeric_marks and wanted.type == "number":
            return np.where(np.isin(numbers, self._numeric_marks), np.nan, numbers)
        return numbers

    def _number(self, wanted: Input, value: Value) -> float | None:
        if value in self._number_marks:
            return np.nan
        if wanted.type == "date":
            return to_days(value, wanted.date_order)
        if isinstance(value, str):  # digits that were kept as text for their leading zeros
            number = _as_float(value) if self._from_text and value.isdigit() else np.nan
            return number if number == number else None
        return None if isinstance(value, bool) else float(value)

    def _places(self, wanted: Input, cells: Cells) -> Floats:
        codes, levels = cells.coded()
        places, respelled = wanted.vocabulary.match(levels, wanted.name)
        self._notices += respelled
        if AMBIGUOUS in places:
            raise self._refusal(wanted, cells, places.index(AMBIGUOUS))
        per_level = np.array(places, dtype=np.float64)
        unknown = np.flatnonzero(per_level == UNSEEN).tolist()
        per_level[[k for k in unknown if str(levels[k]) in self._marks]] = np.nan
        values = spread(per_level, codes)
        if unseen := [levels[k] for k in unknown if per_level[k] == UNSEEN]:
            count = counted(int(np.count_nonzero(values == UNSEEN)), "row")
            detail = (
                f"Column {show(wanted.name)} never had {listing(unseen)} in training. In {count} "
                f"it counts as none of the categories.{wanted.vocabulary.likely_cause(unseen[0])}"
            )
            self._notices.append(Notice(code="unseen-category", detail=detail))
        return values

    def _refusal(self, wanted: Input, cells: Cells, code: int) -> InvalidInput:
        codes, levels = cells.coded()
        row, value = int((codes == code).argmax()), levels[code]
        if wanted.type == "category":
            fault = "could be more than one category. Spell it as in training, as text"
        elif wanted.type == "number":
            fault = "is not a number. Send a bare number, or null or an empty cell for a gap"
        elif is_date(value) and wanted.date_order:
            fault = (
                f"does not have the model's order, `{wanted.date_order}`. Write dates like "
                "2024-01-31, or give the order of these in `date_order`"
            )
        elif is_date(value):
            fault = "leaves in doubt which is the day. Write dates like 2024-01-31"
        else:
            fault = "is not a date. Write dates like 2024-01-31"
        row = row if self._rows is None else int(self._rows[row])
        return InvalidInput(
            "wrong-type", f"Row {row}, column {show(wanted.name)}: {show(value)} {fault}."
        )


def gap_notices(filled: dict[str, int]) -> list[Notice]:
    if not filled:
        return []
    detail = (
        f"Filled {counted(sum(filled.values()), 'missing value')} in {listing(filled, most=10)} "
        "with the column's fill value: its mean or commonest category in training."
    )
    return [Notice(code="gaps-filled", detail=detail)]


def _as_float(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        return np.nan
    return number if np.isfinite(number) else np.nan
