"""One column: its values and its profile."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from widemargin.tables.dates import DateOrder

ColumnType: TypeAlias = Literal["number", "category", "date", "text", "vector"]
Value: TypeAlias = bool | int | float | str
ValueType: TypeAlias = Literal["bool", "int", "float", "str"]
LogicalType: TypeAlias = tuple[str | int | None, ...]  # of Parquet, such as ("Decimal", 9, 2)
Floats: TypeAlias = NDArray[np.float64]
Codes: TypeAlias = NDArray[np.int32]
Indices: TypeAlias = NDArray[np.integer[Any]]

EXACT_INTEGERS = 2.0**53  # float64 tells apart all whole numbers below this


class Frequency(BaseModel):
    value: Value
    count: int


class Column(BaseModel):
    """A column's type and profile."""

    name: str
    type: ColumnType
    missing: int = Field(description="How many rows have no value.")
    min: float | str | None = Field(
        default=None, description="The least number or the earliest date."
    )
    max: float | str | None = Field(
        default=None, description="The greatest number or the latest date."
    )
    distinct: int | None = Field(
        default=None, description="How many categories or texts there are."
    )
    commonest: list[Frequency] | None = None
    length: int | None = Field(default=None, description="How many numbers a vector has.")


@dataclass(frozen=True, eq=False)
class Series:
    """Numbers and dates have `numbers`, and vectors a row of them each. Where those do not tell
    what was uploaded, row i holds `levels[codes[i]]`. A gap is NaN in `numbers` and -1 in
    `codes`."""

    type: ColumnType
    numbers: Floats | None = None
    codes: Codes | None = None
    levels: list[Value] = field(default_factory=list)
    whole: bool = False  # the numbers were uploaded as integers
    date_order: DateOrder | None = None
    problem: str | None = None  # why the column cannot be trained on, with the cure
    marks: tuple[str, ...] = ()  # what the file had in place of the missing numbers
    unit: str = ""  # that the numbers were written with, such as kg or $
    logical_type: LogicalType | None = None

    def __len__(self) -> int:
        return len(self.codes if self.codes is not None else self.as_numbers())

    def as_numbers(self) -> Floats:
        assert self.numbers is not None
        return self.numbers

    def gaps(self) -> NDArray[np.bool_]:
        if self.codes is not None:
            return self.codes < 0
        return np.isnan(self.as_numbers()[:, 0] if self.type == "vector" else self.as_numbers())

    def values(self) -> list[Any]:
        if self.codes is not None:
            levels = [*self.levels, None]
            return [levels[code] for code in self.codes.tolist()]
        if self.type == "vector":
            return [row if row[0] == row[0] else None for row in self.as_numbers().tolist()]
        kind = int if self.whole else float
        return [kind(x) if x == x else None for x in self.as_numbers().tolist()]

    @property
    def value_type(self) -> ValueType:
        """The one type that holds all of its values."""
        if self.codes is None:
            return "int" if self.whole else "float"
        return common_type(self.levels)

    def coded(self) -> tuple[Codes, list[Value]]:
        """Any column as codes and levels."""
        if self.codes is not None:
            return self.codes, self.levels
        distinct, codes = np.unique(self.as_numbers(), return_inverse=True)
        distinct = distinct[~np.isnan(distinct)]
        levels = (distinct.astype(np.int64) if self.whole else distinct).tolist()
        return np.where(self.gaps(), -1, codes).astype(np.int32), levels

    def take(self, rows: Indices) -> "Series":
        """Some rows. No value of the others stays behind in `levels`."""
        numbers = None if self.numbers is None else self.numbers[rows]
        if self.codes is None:
            return replace(self, numbers=numbers)
        codes = self.codes[rows]
        kept = np.zeros(len(self.levels) + 1, dtype=bool)
        kept[codes] = True
        codes, levels = keep_levels(codes, self.levels, kept[:-1])
        return replace(self, numbers=numbers, codes=codes, levels=levels)

    def profile(self, name: str) -> Column:
        gaps = self.gaps()
        column = Column(name=name, type=self.type, missing=int(np.count_nonzero(gaps)))
        if self.numbers is None:
            codes, levels = self.coded()
            counts = np.bincount(codes[~gaps], minlength=len(levels))
            column.distinct = len(levels)
            column.commonest = [
                Frequency(value=levels[code], count=int(counts[code]))
                for code in np.argsort(-counts, kind="stable")[:10]
            ]
        elif self.type == "vector":
            column.length = self.numbers.shape[1]
        elif not np.isnan(self.numbers).all():
            ends = np.array([np.nanargmin(self.numbers), np.nanargmax(self.numbers)])
            if self.type == "date":
                column.min, column.max = map(str, self.take(ends).values())
            else:
                column.min, column.max = self.numbers[ends].tolist()
        return column


def common_type(values: list[Value]) -> ValueType:
    kinds = set(map(type, values))
    if kinds == {bool}:
        return "bool"
    if not kinds or kinds - {int, float}:
        return "str"
    largest = max((abs(value) for value in values if type(value) is int), default=0)
    if kinds == {int}:
        return "int" if largest < 2**63 else "str"
    return "float" if largest < EXACT_INTEGERS else "str"


def keep_levels(
    codes: Codes, levels: list[Value], kept: NDArray[np.bool_]
) -> tuple[Codes, list[Value]]:
    """Renumber the kept levels. Rows that hold another become gaps."""
    renumbered = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1).astype(np.int32)
    return renumbered[codes], [levels[code] for code in np.flatnonzero(kept).tolist()]


def spread(per_level: Floats, codes: Codes) -> Floats:
    """A number for each row from one for each level, with NaN for gaps."""
    return np.append(per_level, np.nan)[codes]


def plain_numbers(numbers: Floats, marks: Iterable[str] = ()) -> Series:
    """Numbers from text, where 1, +1 and 1.0 are all the integer 1."""
    whole = not any(
        ((part > np.floor(part)) | (np.abs(part) >= EXACT_INTEGERS)).any()
        for part in (numbers[:64], numbers)  # the first few settle most columns
    )
    return Series("number", numbers, whole=whole, marks=tuple(marks))
