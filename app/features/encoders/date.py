"""A date, as days since 1970 or as its places in the day, the week and the year."""

import math
from typing import Any, Literal, Self

import numpy as np

from app.features.encoders.base import Encoder, Intake, by_row, distinct, present
from app.tables import Cells
from app.tables.cells import Floats
from app.tables.dates import (
    DateOrder,
    epoch_unit,
    from_epoch,
    from_serial,
    is_date,
    order_shown,
    to_days,
)
from app.tables.names import show
from app.tables.table import Raw
from app.tables.values import scalar_fault

_CYCLES = {"hour": 1.0, "weekday": 7.0, "season": 365.2425}  # their lengths in days
# Each cycle is a point on a circle: sin(days × RATES + PHASES).
RATES = np.repeat(2 * np.pi / np.array([*_CYCLES.values()]), 2)
PHASES = np.tile([0, np.pi / 2], len(_CYCLES))


class Date(Encoder):
    TRANSFORMS = ("cycles",)

    type: Literal["date"] = "date"
    fill: float = 0.0
    date_order: DateOrder | None = None
    transform: Literal["cycles"] | None = None

    @classmethod
    def fit(cls, name: str, cells: Cells, weights: Floats | None, transform: Any) -> Self:
        days, shares = present(cells.as_numbers(), weights)
        return cls(
            name=name, fill=float(shares @ days), date_order=cells.date_order, transform=transform
        )

    @property
    def width(self) -> int:
        return len(RATES) if self.transform else 1

    @property
    def is_scaled(self) -> bool:
        return self.transform is None

    def feature(self, j: int) -> str | None:
        return f"{[*_CYCLES][j // 2]} {('sine', 'cosine')[j % 2]}" if self.transform else None

    def encode(self, raw: Raw, intake: Intake) -> Floats:
        stored = isinstance(raw, Cells) and raw.type == "date" and not raw.problem
        days = raw.as_numbers() if isinstance(raw, Cells) and stored else self._read(raw, intake)
        if self.transform:  # a gap is at the centre of each circle
            return intake.fill(
                self.name, np.sin(days[:, None] * RATES + PHASES), np.isnan(days), 0.0
            )
        return intake.fill(self.name, days, np.isnan(days), self.fill)

    def _read(self, raw: Raw, intake: Intake) -> Floats:
        values, codes = distinct(raw)
        order = intake.notation.date_order or self.date_order or order_shown(values)
        found = [to_days(value, order) for value in values]
        others = [at for at, days in enumerate(found) if days is None]
        unit = epoch_unit(values[at] for at in others)
        for at in others:
            found[at] = self._from_number(values[at], unit, intake)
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

        intake.refuse(self.name, values, codes, wrong, why)
        return by_row(found, codes, math.nan)

    def _from_number(self, value: Any, unit: str | None, intake: Intake) -> float | None:
        """NaN for a gap, and None for what is no date."""
        if value is None or str(value) in intake.notation.number_marks:
            return math.nan
        if (days := from_serial(value, in_sheet=intake.in_sheet)) is not None:
            code, kind = "date-serials", "a spreadsheet's dates, which count days from 1899-12-30"
        elif unit and (days := from_epoch(value, unit)) is not None:
            code, kind = "date-epoch", f"{unit} since 1970-01-01 UTC"
        else:
            return None
        intake.notes.add(code, f"Column {show(self.name)}: numbers were read as {kind}.")
        return days
