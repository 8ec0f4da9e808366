"""Find a value among known categories or labels, however a file or JSON has typed it."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cached_property

from widemargin.errors import InvalidInput, Notes
from widemargin.tables import Value
from widemargin.tables.names import fold, listing, show
from widemargin.tables.notation import CODE, decimal_shown, is_number, to_number

# No leading zeros: 007 is a name, and not the number 7.
_NUMBER = re.compile(r"[-+]?(?:(?:0|[1-9][0-9]{0,300})(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")

_TRUTHS: tuple[Value, ...] = ("false", "true")
_BITS: tuple[Value, ...] = (0, 1)

UNSEEN = -1
AMBIGUOUS = -2


def sort_key(value: Value) -> tuple[bool, Value, bool]:
    return isinstance(value, str), value, isinstance(value, bool)


def merge_i(folded: str) -> str:
    """Turkish pairs I with a dotless i, and i with a dotted I. Case folding leaves them apart."""
    return folded.replace("\u0131", "i").replace("i\u0307", "i")


def _loosely(value: Value) -> Value:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return value
    text = unicodedata.normalize("NFKC", value).strip() if value.isdecimal() else value.strip()
    if _NUMBER.fullmatch(text):
        return int(text) if text.lstrip("+-").isdigit() else float(text)
    return fold(text) if fold(text) in _TRUTHS else text


def _places_of(keys: Iterable[Value]) -> dict[Value, int]:
    places: dict[Value, int] = {}
    for k, key in enumerate(keys):
        places[key] = AMBIGUOUS if key in places else k
    return places


class Vocabulary:
    def __init__(self, values: Sequence[Value], *, merges_i: bool = False) -> None:
        self._values, self._merges_i = values, merges_i
        self._exact = {(isinstance(value, bool), value): k for k, value in enumerate(values)}

    @cached_property
    def _loose(self) -> dict[Value, int]:
        places = _places_of(map(_loosely, self._values))
        for own, other in ((_TRUTHS, _BITS), (_BITS, _TRUTHS)):
            if places.keys() <= {*own}:
                return places | {
                    b: places[a] for a, b in zip(own, other, strict=True) if a in places
                }
        return places

    @cached_property
    def _folded(self) -> dict[Value, int]:
        return _places_of(
            self._fold(value) if isinstance(value, str) else value for value in self._values
        )

    def _fold(self, text: str) -> str:
        return merge_i(fold(text)) if self._merges_i else fold(text)

    @cached_property
    def _amounts(self) -> dict[Value, int]:
        """An upload stores 10% as 0.1, also where it is a category to the model."""
        return _places_of(
            to_number(text, decimal_shown([text]) or ".")
            if is_number(text) and not re.match(CODE, text)
            else text
            for text in map(str, self._values)
        )

    def find(self, value: Value) -> int:
        """The value's place. 1, 1.0 and "1" find each other where only one of them is known.

        Where there are just two truths, so do 1 and true.
        """
        place = self._exact.get((isinstance(value, bool), value))
        return self._loose.get(_loosely(value), UNSEEN) if place is None else place

    def match(self, values: Sequence[Value], column: str, notes: Notes) -> list[int]:
        """Each value's place, also where it differs from just one known in case or spacing."""
        places, respelled = [self.find(value) for value in values], []
        for k, value in enumerate(values):
            if places[k] == UNSEEN and isinstance(value, str):
                places[k] = max(UNSEEN, self._folded.get(self._fold(value), UNSEEN))
                respelled += [k] * (places[k] >= 0)
            elif places[k] == UNSEEN and not isinstance(value, bool):
                places[k] = max(UNSEEN, self._amounts.get(value, UNSEEN))
                respelled += [k] * (places[k] >= 0)
        if not respelled:
            return places
        read = ", ".join(
            f"{show(values[k])} as {show(self._values[places[k]])}" for k in respelled[:5]
        )
        detail = f"Column {show(column)} is not spelled as in training. Read {read}."
        notes.add("respelled", detail)
        return places

    def lookalike(self, value: Value) -> tuple[Value, str] | None:
        """A known value that is much like this one, and a sentence on how they differ."""
        text = str(value)
        for known in self._values[:1000]:
            if text.removesuffix(".") == str(known):
                return known, f" {value!r} is {known!r} with a full stop at its end."
            if fold(text) == fold(str(known)):
                return known, f" {value!r} differs from {known!r} only in case or spacing."
            if text.lstrip("0") == str(known).lstrip("0"):
                return known, f" {value!r} differs from {known!r} only in leading zeros."
        return None

    def likely_cause(self, value: Value) -> str:
        return (self.lookalike(value) or (None, ""))[1]


def class_number(classes: Sequence[Value], text: Value, field: str) -> int:
    number = Vocabulary(classes).find(text)
    if number < 0:
        known = f"The classes are {listing(classes, most=20)}." if classes else "There are none."
        raise InvalidInput("unknown-label", f"{field}: {show(text)} is not a class. {known}")
    return number
