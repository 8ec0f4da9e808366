"""A number, as it is or through a transform."""

import math
from functools import partial
from typing import Any, Literal, Self

import numpy as np
from pydantic import model_validator

from widemargin.errors import InvalidInput
from widemargin.features.encoders.base import Context, Encoder, by_row, distinct, present
from widemargin.tables import Series
from widemargin.tables.names import counted, show
from widemargin.tables.notation import has_two_readings, is_number, is_symbol, unit_in
from widemargin.tables.series import Floats
from widemargin.tables.table import Raw
from widemargin.tables.values import NUMBERS, scalar_fault

_KNOTS = 256
_TRUTHS = {"true": 1.0, "false": 0.0}


class Number(Encoder):
    """`binary` says that training had only 0 and 1, so true and false can stand for them.

    `log` is that of the number, or of one more if `least`, the least in training, is 0.
    `quantile` runs straight between `knots`, the values that had those `ranks` in training.
    `unit` is what training's numbers were written with. Later ones have that, or none.
    """

    TRANSFORMS = ("log", "quantile", "category")

    type: Literal["number"] = "number"
    fill: float = 0.0
    binary: bool = False
    unit: str = ""
    transform: Literal["log", "quantile"] | None = None
    least: float = 0.0
    knots: tuple[float, ...] = ()
    ranks: tuple[float, ...] = ()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        rising = len(self.knots) == len(self.ranks) and (np.diff(self.knots) > 0).all()
        if self.least < 0 or (self.transform == "quantile" and not (self.knots and rising)):
            raise ValueError("the transform does not fit its numbers")
        return self

    @classmethod
    def fit(cls, name: str, cells: Series, weights: Floats | None, transform: Any) -> Self:
        values, shares = present(cells.as_numbers(), weights)
        made = partial(cls, name=name, unit=cells.unit, marks_gaps=len(values) < len(cells))
        if transform is None or not len(values):
            binary = all(((part == 0) | (part == 1)).all() for part in (values[:16], values))
            return made(fill=float(shares @ values), binary=binary)
        if transform == "log":
            if (least := float(values.min())) < 0:
                detail = (
                    f"transforms: {show(name)} has {least:g}, which has no log. Use `quantile`."
                )
                raise InvalidInput("invalid-transform", detail)
            centre = (
                np.exp(shares @ np.log(values)) if least else np.expm1(shares @ np.log1p(values))
            )
            return made(fill=float(centre), transform="log", least=least)
        knots, places = np.unique(values, return_inverse=True)
        totals = np.bincount(places, shares)
        ranks = totals.cumsum() - totals / 2
        kept = np.unique(np.searchsorted(ranks, np.linspace(ranks[0], ranks[-1], _KNOTS)))
        kept = kept if len(knots) > _KNOTS else np.arange(len(knots))
        fill = float(np.interp(0.5, ranks, knots))
        return made(
            fill=fill,
            transform="quantile",
            knots=knots[kept].tolist(),
            ranks=ranks[kept].tolist(),
        )

    @property
    def is_scaled(self) -> bool:
        return True

    @property
    def is_plain(self) -> bool:
        return self.transform is None and not self.marks_gaps

    def encode(self, raw: Raw, context: Context) -> Floats:
        bare = type(raw) is list and NUMBERS.issuperset(map(type, raw)) and math.isfinite(sum(raw))
        if bare and not (self.transform or context.notation.missing):
            return self.beside_gaps(np.array(raw, float), None)
        gaps = None
        numbers = np.array(raw, float) if bare else self._read(raw, context)
        numbers = context.notation.without_marks(numbers)
        if np.count_nonzero(finite := np.isfinite(numbers)) < len(numbers):
            infinite = np.flatnonzero(np.isinf(numbers)).tolist()
            context.refuse(
                self.name,
                numbers.tolist() if infinite else [],
                None,
                infinite,
                lambda _: "the value is infinite. Send a finite number, or a gap",
            )
            numbers = context.fill(self, numbers, gaps := ~finite, self.fill)
        if self.transform:
            context.untransformed[self.name] = numbers
        if (
            self.transform == "log"
            and (beyond := numbers <= 0 if self.least else numbers < 0).any()
        ):
            context.notes.add(
                "out-of-range",
                f"Column {show(self.name)}: the model takes its log, so in "
                f"{counted(beyond.sum(), 'row')} it counts as the least value in training.",
            )
            numbers = np.where(beyond, self.least, numbers)
        return self.beside_gaps(self.transformed(numbers), gaps)

    def transformed(self, numbers: Floats) -> Floats:
        if self.transform == "log":
            return np.log(numbers) if self.least else np.log1p(numbers)
        return np.interp(numbers, self.knots, self.ranks) if self.transform else numbers

    def _takes(self, unit: str) -> bool:
        return unit in ("", self.unit) or (not self.unit and is_symbol(unit))

    def _read(self, raw: Raw, context: Context) -> Floats:
        if isinstance(raw, Series) and not self._takes(raw.unit):
            rows, fault = np.flatnonzero(~raw.gaps()).tolist(), self._other_unit(raw.unit)
            context.refuse(self.name, raw.values(), None, rows, lambda _: fault)
            return np.full(len(raw), np.nan)
        if isinstance(raw, Series) and raw.type == "number" and not raw.problem:
            return raw.as_numbers()
        values, codes = distinct(raw)
        marks, notation = context.notation.number_marks, context.notation
        texts = [value for value in values if type(value) is str and value not in marks]
        numbers = notation.numbers(self.name, texts, context.notes, self._takes)
        known = dict(zip(texts, numbers, strict=True))
        found, wrong = [], []
        for at, value in enumerate(values):
            number = value if type(value) in NUMBERS else math.nan
            if self.binary and str(value).lower() in _TRUTHS:
                number = _TRUTHS[str(value).lower()]
            elif type(value) is str and not (notation.commas_trained and has_two_readings(value)):
                number = known.get(value, number)
            if number != number and not (value is None or (type(value) is str and value in marks)):
                wrong.append(at)
            found.append(number)
        context.refuse(self.name, values, codes, wrong, self._why)
        return by_row(found, codes, math.nan)

    def _why(self, value: Any) -> str:
        if scalar_fault(value):
            return ""
        if isinstance(value, str) and not self._takes(unit := unit_in(value)):
            return self._other_unit(unit)
        if isinstance(value, str) and (unit or is_number(value)):
            cure = "Send a bare number, or set `decimal`"
            return f"{show(value)} may have another decimal mark than was taken. {cure}"
        cure = "Send a bare number, or null or an empty cell for a gap"
        return f"{show(value)} is not a number. {cure}"

    def _other_unit(self, unit: str) -> str:
        trained = f"were in {show(self.unit)}" if self.unit else "had no unit"
        return (
            f"the value is in {show(unit)}, but the numbers in training {trained}. "
            "Convert it, and send a bare number"
        )
