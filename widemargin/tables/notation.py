"""How text spells numbers and gaps. Uploads and predictions share this one reading of them."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from widemargin.errors import Notes
from widemargin.tables.dates import DateOrder
from widemargin.tables.names import listing, show
from widemargin.tables.series import Floats

DecimalMark: TypeAlias = Literal[".", ","]

CODE = r"^(?:0[0-9]+|\+[0-9][0-9 ]{6,19})$"  # such as a postal code or a telephone number

_MARKS = frozenset(
    ["NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "?", "null", "NULL", "Null", "\\N"]
)
_DASHES = ("-", "--", "\u2013", "\u2014")
_DOTS = (".", "..", "...", "\u2026", ":")  # as statistics offices write a gap
# Among words these may be categories, such as a garage of None or the label -.
_NUMBER_MARKS = frozenset(["None", "none", "na", "n.a.", "NaT", "-nan", *_DASHES, *_DOTS])

_LONGEST = 400  # characters of a number
# Full-width forms, the minus sign, and the spaces and apostrophes that group digits somewhere.
_PLAIN = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "\u2212\u3000\u00a0\u202f\u2009\u2019\uffe5", "-    '\u00a5"
)
_CURRENCY = r"[A-Z]{0,2}[$\u00a2-\u00a5\u20a0-\u20bf]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD"
_CURRENCY += r"|SEK|NOK|DKK|PLN|CZK|kr\.?|z\u0142|K\u010d"
_SYMBOL = re.compile(rf"{_CURRENCY}|%|")
# Other words before a number make it a name, as in Store 12, and so do the letters of 3A or 1st.
_BEFORE = r"(?:R[spM]\.?|Fr\.|BRL|MXN|ZAR|NZD|HKD|SGD|AED|TRY|HUF|[kcm][gml]|lbs?|kWh|pH)(?= )"
_WORD = r"(?:sq\.? |fl\.? )?(?:[^\W\d_]|°)[^\s\d()]{0,15}(?:(?<=m)[23])?"
_AFTER = rf"(?: ++|(?=[glmsh°]|\D\D)(?!(?i:st|nd|rd|th|[ap]m)$)){_WORD}$"
_UNIT = re.compile(
    rf"^([-+(]?) *({_CURRENCY}|{_BEFORE}) *"
    rf"|(?<! ) *+({_CURRENCY}|%) *+(?=[-)]?$)|(?<=[0-9)])({_AFTER})"
)
_OPENING = re.compile(r"(?:[CD][Rr]\b)?\W*+[^\W\d]{0,3}+\W*+(?:\d|$)")  # of any number
_PLURAL = re.compile(r"(?<=[a-z][a-rtv-z])s?\.?$")
_SIDE = re.compile(r"^([CD])[Rr]\.? |(?<![A-Za-z])([CD])[Rr]\.?$")  # of a ledger: credit or debit


def _pattern(decimal: str, group: str) -> re.Pattern[str]:
    thousands = rf"[1-9][0-9]{{0,2}}(?:[{group} '][0-9]{{3}})+"
    lakhs = rf"[1-9][0-9]?(?:[{group}][0-9]{{2}})+[{group}][0-9]{{3}}"
    digits = rf"(?:[0-9]+(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    return re.compile(rf"[-+]?(?:{digits}|({thousands}|{lakhs})(?:[{decimal}][0-9]*)?)")


_NUMBERS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


@dataclass(frozen=True)
class Notation:
    """With no `decimal`, each text shows its own, as a number in a JSON string does.

    If the model has `commas_trained` as its decimal mark, 1.234 then shows none.
    """

    missing: tuple[str, ...] = ()
    usual_missing: bool = True
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    commas_trained: bool = False

    @cached_property
    def own_marks(self) -> frozenset[str]:
        return frozenset(("", *self.missing))

    @cached_property
    def marks(self) -> frozenset[str]:
        return self.own_marks | _MARKS if self.usual_missing else self.own_marks

    @cached_property
    def number_marks(self) -> frozenset[str]:
        return self.marks | _NUMBER_MARKS if self.usual_missing else self.marks

    @cached_property
    def numeric_marks(self) -> list[float]:
        """The marks, such as -999, that match by value."""
        values = (to_number(mark, decimal_shown([mark]) or ".") for mark in self.missing)
        return [value for value in values if math.isfinite(value)]

    def without_marks(self, numbers: Floats) -> Floats:
        marks = self.numeric_marks
        return np.where(np.isin(numbers, marks), np.nan, numbers) if marks else numbers

    def numbers(
        self, column: str, texts: Sequence[str], notes: Notes, fits: Callable[[str], bool]
    ) -> list[float]:
        """NaN for a text that is no number, or has a unit that the column cannot take."""
        numbers, units = [], dict[str, str]()
        grouped = amount = None
        for text in texts:
            (bare, unit), decimal = _undecorated(text), self.decimal or decimal_shown([text]) or "."
            match = _NUMBERS[decimal].fullmatch(bare) if fits(unit) or text == "0" else None
            numbers.append(number := _value(match, decimal, unit))
            if match:
                grouped = grouped or (match[1] and f"{show(text)} was read as {number:.15g}")
                if unit or text[-1] in ")-":
                    amount = amount or f"{show(text)} was read as {number:.15g}"
                if number:
                    units.setdefault(unit, text)
        place = f"Column {show(column)}"
        if amount:
            notes.add("amounts-read", f"{place}: {amount}, as a spreadsheet would store it.")
        elif grouped:
            cure = "with a thousands separator. If it has a decimal mark instead, set `decimal`."
            notes.add("thousands-separator", f"{place}: {grouped}, {cure}")
        if len(units) > 1 + ("" in units and "%" not in units):
            report_units(column, units.values(), notes)
        return numbers


def report_units(column: str, texts: Iterable[str], notes: Notes) -> None:
    detail = f"Column {show(column)} mixes units, as in {listing(texts)}. Write them alike."
    notes.add("mixed-units", detail)


def is_symbol(unit: str) -> bool:
    """A currency, a per cent sign or nothing, which a number may have whatever its column has."""
    return not unit or bool(_SYMBOL.fullmatch(unit))


def unit_in(text: str) -> str:
    bare, unit = _undecorated(text)
    return unit if unit and any(form.fullmatch(bare) for form in _NUMBERS.values()) else ""


def shared_unit(column: str, texts: Sequence[str], few: int, notes: Notes) -> str:
    """The unit of all the texts or, if more than a `few` have it, of most."""
    if not (units := {text: unit for text in texts if (unit := unit_in(text))}):
        return ""
    ((unit, count),) = Counter(units.values()).most_common(1)
    examples = {units.get(text): text for text in texts}
    if len(examples) > 1 and not is_symbol(unit) and 2 * len(units) > len(texts):
        report_units(column, examples.values(), notes)
    return unit if count == len(texts) or count > max(few, len(texts) / 2) else ""


def _undecorated(text: str) -> tuple[str, str]:
    """A signed number with no unit or brackets, and the unit that it had."""
    if len(text) > _LONGEST or not _OPENING.match(text.lstrip()):
        return "", ""
    text, unit = (text if text.isascii() else text.translate(_PLAIN)).strip(), ""
    if ("C" in text or "D" in text) and (side := _SIDE.search(text)):
        bare, unit = _undecorated(_SIDE.sub("", text, count=1))
        return "-" * ("D" in side[0]) + bare, f"{unit} CR/DR".strip()
    if found := _UNIT.search(text):
        text = text[: found.start()] + (found[1] or "") + text[found.end() :]
        unit = found[2] or found[3] or _PLURAL.sub("", found[4].strip())
        if text in _DASHES:  # an accountant's zero
            return "0", unit
    if text[:1] + text[-1:] == "()":
        return f"-{text[1:-1].strip()}", unit
    return (f"-{text[:-1]}" if text.endswith("-") else text), unit


def _value(match: re.Match[str] | None, decimal: str, unit: str) -> float:
    if match is None:
        return math.nan
    digits = re.sub(rf"[^-0-9{decimal}]", "", match[0]) if match[1] else match[0]
    digits = digits.replace(decimal, ".")
    if unit == "%":  # in decimal, so that 12.3% is the float that 0.123 is
        return float(digits) / 100 if "e" in digits.lower() else float(f"{digits}e-2")
    return float(digits)


def to_number(text: str, decimal: DecimalMark) -> float:
    bare, unit = _undecorated(text)
    return _value(_NUMBERS[decimal].fullmatch(bare), decimal, unit)


def _readings(text: str) -> tuple[bool, bool]:
    """Whether it is a number with a decimal point, and with a decimal comma."""
    bare = _undecorated(text)[0]
    return bool(_NUMBERS["."].fullmatch(bare)), bool(_NUMBERS[","].fullmatch(bare))


def is_number(text: str) -> bool:
    """By itself, which 10 min is not: that may be a name, unless its column is all minutes."""
    return (text.isascii() and text.isdigit()) or (
        any(_readings(text)) and is_symbol(unit_in(text))
    )


def decimal_shown(texts: Iterable[str]) -> DecimalMark | None:
    """The mark of most numbers that have only one reading: 1,5 has, and 1,500 has not."""
    votes = [
        comma - point for point, comma in (_readings(t) for t in texts if "," in t or "." in t)
    ]
    return None if not any(votes) else "," if sum(votes) > 0 else "."


def has_two_readings(text: str) -> bool:
    return ("," in text or "." in text) and all(_readings(text))
