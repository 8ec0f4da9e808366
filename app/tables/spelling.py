"""How text spells numbers and gaps."""

import re
from collections.abc import Iterable

import polars as pl

from app.tables.options import DecimalMark

MISSING_MARKS = frozenset(
    ["NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "?", "null", "NULL", "Null", "\\N"]
)
# Among words these may be categories, such as a garage of None or the label -.
MISSING_NUMBER_MARKS = frozenset(
    ["None", "none", "-", "--", "\u2013", "\u2014", ".", "na", "n.a.", "NaT", "-nan"]
)
LEADING_ZERO = r"^0[0-9]+$"

_SPACES = " '\u00a0\u202f\u2009\u2019"  # all of them group digits somewhere
_MINUS = "\u2212"


def _grouped(decimal: str) -> str:
    mark = "," if decimal == "." else "."
    thousands = rf"[1-9][0-9]{{0,2}}(?:[{mark}{_SPACES}][0-9]{{3}})+"
    lakhs = rf"[1-9][0-9]?(?:[{mark}][0-9]{{2}})+[{mark}][0-9]{{3}}"
    return rf"^[-+{_MINUS}]?(?:{thousands}|{lakhs})(?:[{decimal}][0-9]*)?$"


def _number(decimal: str) -> re.Pattern[str]:
    digits = rf"(?:[0-9]+(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    return re.compile(rf"^[-+{_MINUS}]?{digits}$|{_grouped(decimal)}")


_WITH_POINT, _WITH_COMMA = _number("."), _number(",")
_AMOUNT = r"[0-9][0-9.,' \u00a0\u202f]*"
_SIGN = r"(?:[$\u20ac\u00a3\u00a5\u20b9%]|USD|EUR|GBP|CHF)"
_DECORATED = re.compile(
    rf"[-+(]?{_SIGN}\s?-?{_AMOUNT}\)?|[-+(]?{_AMOUNT}{_SIGN}\)?|\({_AMOUNT}\)|{_AMOUNT}-"
)


def is_number(text: str) -> bool:
    """With either decimal mark."""
    return bool(_WITH_POINT.match(text) or _WITH_COMMA.match(text))


def is_decorated(text: str) -> bool:
    """A number with a currency or per cent sign, or an accountant's minus."""
    return _DECORATED.fullmatch(text) is not None


def decimal_shown(texts: Iterable[str]) -> DecimalMark | None:
    """The mark of most numbers that have only one reading: 1,5 has, and 1,500 has not."""
    votes = [
        bool(_WITH_COMMA.match(text)) - bool(_WITH_POINT.match(text))
        for text in texts
        if "," in text or "." in text
    ]
    return None if not any(votes) else "," if sum(votes) > 0 else "."


def has_two_readings(text: str) -> bool:
    return ("," in text or "." in text) and is_number(text) and decimal_shown([text]) is None


def parse_plain(texts: pl.Series, decimal: DecimalMark) -> pl.Series:
    """Numbers whose digits are not grouped, and null for any other text."""
    if decimal == ",":
        texts = texts.str.replace_many([".", ","], ["_", "."])
    return texts.cast(pl.Float64, strict=False)


def parse_numbers(texts: pl.Series, decimal: DecimalMark) -> tuple[pl.Series, pl.Series]:
    """The numbers, and which of them had a thousands separator."""
    grouped = texts.str.contains(_grouped(decimal))
    if grouped.any():
        bare = texts.str.replace_all(rf"[^-+{_MINUS}0-9{decimal}]", "")
        texts = bare.zip_with(grouped, texts)
    return parse_plain(texts.str.replace(_MINUS, "-", literal=True), decimal), grouped
