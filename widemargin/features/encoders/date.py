"""A date, as days since 1970 or as its places in the day, the week and the year."""

import math
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from pydantic import Field, model_validator

from widemargin.features.encoders.base import GAP, Context, Encoder, by_row, distinct, present
from widemargin.tables import Series
from widemargin.tables.dates import (
    DateOrder,
    Unit,
    as_float,
    counted_days,
    epoch_unit,
    from_epoch,
    from_serial,
    is_date,
    order_shown,
    to_days,
    unit_of,
)
from widemargin.tables.names import show
from widemargin.tables.series import Floats
from widemargin.tables.table import Raw
from widemargin.tables.values import scalar_fault

Cycle: TypeAlias = Literal["hour", "weekday", "season"]
_DAYS: dict[Cycle, float] = {"hour": 1.0, "weekday": 7.0, "season": 365.2425}
_NEARLY = 0.9  # of a cycle: rows that span so much have met all of it


class Date(Encoder):
    """With a transform, each of the `cycles` is a point on a circle: sin(days × rates + phases).

    `calendar` adds a trend, which runs from -1 to 1 over `span` and stays level beyond it.
    `unit` is that of a column which was uploaded as numbers.
    """

    TRANSFORMS = ("cycles", "calendar")

    type: Literal["date"] = "date"
    fill: float = 0.0
    date_order: DateOrder | None = None
    transform: Literal["cycles", "calendar"] | None = None
    cycles: tuple[Cycle, ...] = Field(default=tuple(_DAYS), max_length=len(_DAYS))
    span: tuple[float, float] = (0.0, 1.0)
    unit: Unit | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not (self.width and self.span[0] < self.span[1]):
            raise ValueError("the transform does not fit its dates")
        return self

    @classmethod
    def fit(cls, name: str, cells: Series, weights: Floats | None, transform: Any) -> Self:
        days, unit = days_of(cells)
        days, shares = present(days, weights)
        more: dict[str, Any] = {}
        if transform:  # with no cycle to show, the hour keeps the column's place
            more["cycles"] = cycles_shown(days) or ("hour",) * (transform == "cycles")
        if transform == "calendar" and len(days) and days.min() < days.max():
            more["span"] = float(days.min()), float(days.max())
        return cls(
            name=name,
            fill=float(shares @ days),
            marks_gaps=len(days) < len(cells),
            date_order=cells.date_order,
            transform=transform,
            unit=unit,
            **more,
        )

    @property
    def _parts(self) -> list[str | None]:
        if not self.transform:
            return [None]
        waves = [f"{cycle} {wave}" for cycle in self.cycles for wave in ("sine", "cosine")]
        return [*waves, *["trend"] * (self.transform == "calendar")]

    @property
    def rates(self) -> Floats:
        return np.repeat([2 * np.pi / _DAYS[cycle] for cycle in self.cycles], 2)

    @property
    def phases(self) -> Floats:
        return np.tile([0, np.pi / 2], len(self.cycles))

    @property
    def width(self) -> int:
        return len(self._parts) + self.marks_gaps

    @property
    def is_scaled(self) -> bool:
        return self.transform is None

    def feature(self, j: int) -> str | None:
        return [*self._parts, GAP][j]

    def encode(self, raw: Raw, context: Context) -> Floats:
        if isinstance(raw, Series) and raw.type == "date" and not raw.problem:
            days = raw.as_numbers()
        elif isinstance(raw, Series) and raw.type == "number" and self._counts_all(raw):
            days = days_of(raw)[0]
        else:
            days = self._read(raw, context)
        gaps = np.isnan(days)
        if not self.transform:
            return self.beside_gaps(context.fill(self, days, gaps, self.fill), gaps)
        features = np.sin(days[:, None] * self.rates + self.phases)
        if self.transform == "calendar":
            features = np.column_stack([features, np.interp(days, self.span, (-1, 1))])
        # A gap is at the centre of each circle.
        return self.beside_gaps(context.fill(self, features, gaps, 0.0), gaps)

    def _counts_all(self, cells: Series) -> bool:
        return bool(self.unit and not cells.problem and unit_of(cells.as_numbers()) == self.unit)

    def _read(self, raw: Raw, context: Context) -> Floats:
        values, codes = distinct(raw)
        order = context.notation.date_order or self.date_order or order_shown(values)
        found = [to_days(value, order) for value in values]
        others = [at for at, days in enumerate(found) if days is None]
        unit = epoch_unit(values[at] for at in others)
        for at in others:
            found[at] = self._from_number(values[at], unit, context)
        wrong = [at for at in others if found[at] is None]

        def why(value: Any) -> str:
            fault = "leaves in doubt which is the day" if is_date(value) else "is not a date"
            if order and is_date(value):
                fault = f"does not have the model's order, `{order}`. Give its own in `date_order`"
            return (
                ""
                if scalar_fault(value)
                else f"{show(value)} {fault}. Dates like 2024-01-31 always work"
            )

        context.refuse(self.name, values, codes, wrong, why)
        return by_row(found, codes, math.nan)

    def _from_number(self, value: Any, unit: Unit | None, context: Context) -> float | None:
        """NaN for a gap, and None for what is no date."""
        if value is None or str(value) in context.notation.number_marks:
            return math.nan
        if self.unit and not np.isnan(count := counted_days(np.array(as_float(value)), self.unit)):
            return float(count)
        if (days := from_serial(value, in_sheet=context.in_sheet)) is not None:
            code, kind = "date-serials", "a spreadsheet's dates, which count days from 1899-12-30"
        elif unit and (days := from_epoch(value, unit)) is not None:
            code, kind = "date-epoch", f"{unit} since 1970-01-01 UTC"
        else:
            return None
        context.notes.add(code, f"Column {show(self.name)}: numbers were read as {kind}.")
        return days


def days_of(cells: Series) -> tuple[Floats, Unit | None]:
    """Of a column of dates, or of numbers that stand for them in some unit."""
    numbers = cells.as_numbers()
    unit = None if cells.type == "date" else unit_of(numbers)
    return (counted_days(numbers, unit) if unit else numbers), unit


def cycles_shown(days: Floats) -> tuple[Cycle, ...]:
    """Those that the dates go round, in steps short enough to show them.

    A part of a cycle would be a trend in disguise, which later rows run past.
    """
    moments = np.unique(days[~np.isnan(days)])
    if len(moments) < 2:
        return ()
    span, step = moments[-1] - moments[0], np.diff(moments).min()
    return tuple(c for c, length in _DAYS.items() if span >= _NEARLY * length and 2 * step < length)
