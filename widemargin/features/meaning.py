"""What each column of a table means, and so whether and how a model should learn from it."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from solver.arrays import Ints
from widemargin.features import evidence
from widemargin.features.encoders.base import Context, Transform
from widemargin.features.encoders.date import Date, cycles_shown, days_of
from widemargin.tables import Series
from widemargin.tables.dates import unit_of
from widemargin.tables.notation import Notation
from widemargin.tables.series import Floats, Indices

# In the order in which they would be used, if a table had nothing better.
Role: TypeAlias = Literal[
    "text",  # free text, to learn from
    "category",  # whatever type it was uploaded with
    "moment",  # when the row happened
    "copy",  # of the target
    "noise",  # free text that says nothing of the target
    "personal",
    "subject",  # an id that the rows of one person or account share
    "id",
    "constant",
    "empty",
]


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_WORDS = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+")
_IDS = _set("id ids uid uuid guid identifier")
_NUMBERINGS = _set("key code no nr num number ref reference index idx serial")
_SUBJECTS = _set(
    "customer cust client user patient subject participant respondent person member employee "
    "student visitor applicant buyer passenger player account card session device household case "
    "order transaction record"
)
_PERSONS = _SUBJECTS - _set("card session device case order transaction record")
_PERSONS |= _set("first last full middle given family contact owner nick")
_NAMES = _set("surname forename firstname lastname fullname username nickname")
_CONTACTS = _set("address addr street email mail phone telephone tel mobile fax ip iban ssn")
_MOMENTS = _set("time timestamp ts date datetime day epoch at created updated")
_BIRTHS = _set("birth birthday birthdate born dob")
_MEASURES = _set("year yr month week day hour minute second time t step age period dose")

_EMAIL = re.compile(r"[^@\s]+@[^@\s]+\.\w+")
_PHONE = re.compile(r"(?=(?:\D*\d){9,15}\D*$)\+?[\d ().-]+")
_STREET = re.compile(
    r"(?i)\d+\w? .{1,40}\b(?:street|st|road|rd|avenue|ave|lane|ln|drive|dr|way|blvd)\b.{0,60}"
)
_PROPER_NAME = re.compile(r"[^\W\da-z][^\W\d]*\.?(?:[ ,'’-]+[^\W\da-z][^\W\d]*\.?){1,3}")

FEW_ROWS = 10  # in fewer, any pattern may be chance
_MANY_VALUES = 20
_ROWS_TO_DISMISS = 200  # a text: fewer may hide what it says of the target
_GENERATION = 20 * 365  # days


class Meaning(NamedTuple):
    role: Role
    reason: str


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORDS.findall(name)]


@dataclass(frozen=True, eq=False)
class Target:
    """`y` holds class numbers or quantities, one for each row that is learned from."""

    name: str
    y: Floats | Ints
    is_class: bool

    @cached_property
    def sample(self) -> tuple[Ints, Floats]:
        places = evidence.some(len(self.y))
        return places, evidence.as_targets(self.y[places], self.is_class)


@dataclass(frozen=True, eq=False)
class ColumnFacts:
    """Of a table's `cells`, only `rows` are looked at. Novelty detection has no `target`."""

    name: str
    cells: Series
    rows: Indices
    target: Target | None

    def meaning(self) -> Meaning | None:
        """None for a column that is what its type says."""
        if self.cells.type == "vector":
            is_empty = self.cells.gaps()[self.rows].all()
            return Meaning("empty", "It has no values.") if is_empty else None
        tests = [self._unvarying, self._copy, self._moment, self._named_id, self._personal]
        tests.append(self._words if self.cells.numbers is None else self._numbering)
        return next(filter(None, (test() for test in tests)), None)

    @cached_property
    def gives_away_target(self) -> bool:
        """Whether it alone settles the target, in every row."""
        target = self.target
        if target is None or self.cells.type == "vector":
            return False
        if not target.is_class:
            return self.cells.type == "number" and all(
                evidence.in_one_order(self._values[part], np.asarray(target.y[part], float))
                for part in (self._first_unlike, slice(None))
            )
        y = np.asarray(target.y, np.int64)
        return np.unique(self._values[:256]).size <= y.max() + 1 and evidence.names_the_classes(
            np.unique(self._values, return_inverse=True)[1], y
        )

    @cached_property
    def _first_unlike(self) -> slice | Ints:
        """A few rows that clear most columns, which spares a sort of all."""
        assert self.target is not None
        places = np.unique(self.target.y[:256], return_index=True)[1]
        return places if len(places) > FEW_ROWS else slice(None)

    @cached_property
    def _name_words(self) -> list[str]:
        return words_of(self.name)

    @cached_property
    def _values(self) -> Floats:
        """Equal for equal cells, and NaN for a gap."""
        values = self.cells.numbers
        if values is None or self.cells.problem:
            codes = self.cells.coded()[0]
            values = np.where(codes < 0, np.nan, codes)
        return values if len(values) == len(self.rows) else values[self.rows]

    @cached_property
    def _filled(self) -> Floats:
        gaps = np.isnan(self._values)
        return self._values[~gaps] if gaps.any() else self._values

    @cached_property
    def _counts(self) -> Ints:
        """Of the rows with each value."""
        return np.unique(self._filled, return_counts=True)[1]

    @property
    def _own_share(self) -> float:
        """Of the filled rows, those with a value that no other has."""
        return np.count_nonzero(self._counts == 1) / len(self._filled)

    @property
    def _has_codes(self) -> bool:
        cells = self.cells
        return cells.type != "date" and bool(cells.whole or cells.numbers is None or cells.problem)

    @cached_property
    def _texts(self) -> list[str]:
        """Some of its different values."""
        levels = self.cells.levels if self.cells.numbers is None else []
        return [str(levels[k])[:1000].strip() for k in evidence.some(len(levels), 200)]

    def _mostly(self, pattern: re.Pattern[str]) -> bool:
        return sum(bool(pattern.fullmatch(text)) for text in self._texts) > 0.8 * len(self._texts)

    def _unvarying(self) -> Meaning | None:
        filled = self._filled
        if not len(filled):
            return Meaning("empty", "It has no values.")
        # A value that never varied is just what an anomaly may change.
        telling = self.target is not None and len(filled) == len(self.rows) >= 2 * FEW_ROWS
        if telling and (filled[:64] == filled[0]).all() and (filled == filled[0]).all():
            return Meaning("constant", "It is the same in every row.")
        return None

    def _copy(self) -> Meaning | None:
        """A blank beside a tick, or a measurement that a formula turns into the target, is none."""
        target = self.target
        if target is None or len(self._filled) < len(self.rows) or not self.gives_away_target:
            return None
        alike = {*self._name_words} & {*words_of(target.name)}
        if target.is_class or alike or np.array_equal(self._values, target.y):
            return Meaning("copy", "It is the target under another name.")
        return None

    def _moment(self) -> Meaning | None:
        """Unlike a birthday, which later rows will share."""
        cells, words = self.cells, {*self._name_words}
        if cells.numbers is None or cells.problem or words & _BIRTHS:
            return None
        if cells.type != "date" and not (words & _MOMENTS and unit_of(cells.numbers)):
            return None
        days = days_of(cells)[0][self.rows]
        if len(self.rows) >= FEW_ROWS and (
            np.ptp(days[~np.isnan(days)]) < _GENERATION or self.is_sorted or words & _MOMENTS
        ):
            return Meaning("moment", "It says when each row happened.")
        return None

    @cached_property
    def time_transform(self) -> Transform | None:
        """For a moment. A trend helps only a target that has one, and makes later rows novel."""
        if self.target is not None:
            places, targets = self.target.sample
            known = ~np.isnan(self._values[places])
            cells = self.cells.take(self.rows[places[known]])
            if len(cells) >= FEW_ROWS:
                dates = Date.fit(self.name, cells, None, "calendar")
                cycles = dates.encode(cells, Context(Notation()))[:, :-1]
                if evidence.has_trend(cells.as_numbers(), targets[known], cycles):
                    return "calendar"
        return "cycles" if cycles_shown(days_of(self.cells)[0][self.rows]) else None

    @property
    def is_sorted(self) -> bool:
        steps = np.diff(self._filled)
        return bool((steps >= 0).all() or (steps <= 0).all())

    def _named_id(self) -> Meaning | None:
        """A flag such as `id_verified` is none, nor is `order_no` if it repeats."""
        words = self._name_words
        if not (words and self._has_codes):
            return None
        if words[-1].endswith("id") and words[-1][:-2] in _SUBJECTS:
            words = [*words[:-1], words[-1][:-2], "id"]
        is_id = bool(_IDS & {words[0], words[-1]})
        if not (is_id or words[-1] in _NUMBERINGS) or len(self._counts) <= 2:
            return None
        enough = len(self._filled) >= (FEW_ROWS if is_id else 2 * FEW_ROWS)
        # An index may be a measurement, such as one of prices.
        least = 0.5 if is_id else 1.0
        if enough and self._own_share >= least and (is_id or not self._tracks_target):
            return Meaning("id", "It is an id: it tells rows apart, and says nothing of new ones.")
        of_subject = {*words} <= _IDS or (len(words) > 1 and words[-2] in _SUBJECTS)
        if enough and of_subject and len(self._counts) >= (5 if is_id else _MANY_VALUES):
            reason = "It is an id that several rows share, and says nothing of new ones."
            return Meaning("subject", reason)
        if enough and is_id and self.cells.type != "category" and not self.cells.problem:
            return Meaning("category", "Its values are codes, which have no size or order.")
        return None

    @property
    def _tracks_target(self) -> bool:
        if self.target is None or self.cells.numbers is None or self._is_counter:
            return False
        places, targets = self.target.sample
        return evidence.rises_or_falls_with(np.nan_to_num(self._values[places]), targets)

    def _personal(self) -> Meaning | None:
        words = {*self._name_words}
        if len(self._filled) < FEW_ROWS or not self._has_codes:
            return None
        is_text = self.cells.numbers is None
        if not (is_text or words & _CONTACTS) or len(self._counts) < FEW_ROWS:
            return None
        is_varied = len(self._counts) >= min(100, len(self._filled) / 5)
        is_short = not is_text or np.median([*map(len, self._texts)]) < 100
        is_long = is_text or np.median(self._filled) >= 1e6  # a number of calls is no phone number
        last = self._name_words[-1] if words else ""
        named = last in _CONTACTS or (last in _NUMBERINGS | {"line"} and words & _CONTACTS)
        if (named and is_varied and is_short and is_long and not self._is_message) or (
            is_text and (self._mostly(_EMAIL) or self._mostly(_STREET) or self._mostly(_PHONE))
        ):
            return Meaning("personal", "It holds addresses or ways to reach people.")
        if not is_text:
            return None
        is_name = words & _NAMES or (last == "name" and {*self._name_words[-2:]} & _PERSONS)
        looks_so = self.cells.type == "text" and self._mostly(_PROPER_NAME)
        titled = words == {"name"} and self._own_share > 0.5 and not self._has_digits
        if is_name or titled or (looks_so and not self._bears_on_target):
            return Meaning("personal", "It holds names.")
        return None

    @property
    def _is_message(self) -> bool:
        """A column `email` may hold the messages, and not their addresses."""
        return self._name_words[-1] in ("email", "mail") and self._length >= 3

    @property
    def _has_digits(self) -> bool:
        return 2 * sum(any(map(str.isdigit, text)) for text in self._texts) > len(self._texts)

    @cached_property
    def _length(self) -> float:
        """In words, of the usual value. Scripts without spaces have about two signs to a word."""
        if not self._texts:
            return 0
        wide = (sum(c >= "\u0e00" and c.isalpha() for c in text) // 2 for text in self._texts)
        spaced = (sum(any(map(str.isalpha, w)) for w in text.split()) for text in self._texts)
        return float(np.median([*map(max, wide, spaced)]))

    @cached_property
    def _bears_on_target(self) -> bool:
        if self.target is None:
            return False
        places, targets = self.target.sample
        return evidence.text_bears_on(self.cells.take(self.rows[places]), targets)

    def _words(self) -> Meaning | None:
        if self.cells.problem:  # for the user to mend
            return None
        if self.cells.type == "category":
            is_prose = self._length >= (4 if len(self._counts) >= FEW_ROWS else 6)
            if not (is_prose and self.target and self._may_tell):
                return None
        elif self._length < 2 and self._has_digits and len(self._filled) >= FEW_ROWS:
            if self._own_share > 0.5:
                return Meaning("id", "It is an id: most rows have a code of their own.")
            return Meaning("category", "Its values are codes, which recur.")
        elif self.target is None:
            return Meaning("noise", "It is free text, and every new text would look unusual.")
        elif not self._may_tell:
            return Meaning("noise", "It is free text that shows no relation to the target.")
        return Meaning("text", "It is free text.")

    @property
    def _may_tell(self) -> bool:
        return len(self.rows) < _ROWS_TO_DISMISS or self._bears_on_target

    @cached_property
    def _is_counter(self) -> bool:
        filled = self._filled
        return bool(np.ptp(filled) + 1 == len(filled) == len(self._counts))

    def _numbering(self) -> Meaning | None:
        """Each row has a whole number of its own, as no measurement would."""
        filled = self._filled
        if len(filled) < FEW_ROWS or not self.cells.whole or {*self._name_words} & _MEASURES:
            return None
        if np.unique(filled[:64]).size < 0.9 * len(filled[:64]):
            return None
        low, high, ties = filled.min(), filled.max(), len(filled) - len(self._counts)
        if self._is_counter and low in (0, 1):
            return Meaning("id", "It numbers the rows.")
        ties_by_chance = len(filled) ** 2 / (2 * (high - low + 1))
        if ties_by_chance > 14 + 20 * ties:
            return Meaning("id", "It is an id: a measurement in its range would have ties.")
        one_length = low >= 1e8 and np.floor(np.log10(low)) == np.floor(np.log10(high))
        if one_length and not ties and len(filled) >= 5 * FEW_ROWS and not self._tracks_target:
            return Meaning("id", "It is an id: each row has a long number of its own.")
        return None
