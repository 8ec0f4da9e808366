"""A category, as a 0/1 indicator for each that training had, and for a gap if it had one."""

from contextlib import suppress
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import model_validator

from widemargin.features.encoders.base import GAP, Context, Encoder, by_row, distinct
from widemargin.features.vocabulary import AMBIGUOUS, UNSEEN, Vocabulary, sort_key
from widemargin.tables import Series, Value
from widemargin.tables.names import counted, listing, show
from widemargin.tables.series import Floats, Indices
from widemargin.tables.table import Raw
from widemargin.tables.values import scalar_fault

_GAP = -3


class Category(Encoder):
    TRANSFORMS = ("category",)

    type: Literal["category"] = "category"
    categories: tuple[Value, ...] = ()
    fill: Value | None = None
    merges_i: bool = False  # false in the models of releases 0.1 and 0.2

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.fill is not None and self.fill not in self.categories:
            raise ValueError("the fill is none of the categories")
        return self

    @classmethod
    def fit(cls, name: str, cells: Series, weights: Floats | None, transform: Any) -> Self:
        codes, levels = cells.coded()
        gaps, totals = np.split(np.bincount(codes + 1, weights, len(levels) + 1), [1])
        seen = sorted(np.flatnonzero(totals).tolist(), key=lambda code: sort_key(levels[code]))
        categories = tuple(levels[code] for code in seen)
        return cls(
            name=name,
            categories=categories,
            fill=categories[totals[seen].argmax()] if seen else None,
            marks_gaps=bool(gaps[0]),
            merges_i=True,
        )

    @property
    def width(self) -> int:
        return len(self.categories) + self.marks_gaps

    @property
    def is_indicator(self) -> NDArray[np.bool_]:
        return np.ones(self.width, bool)

    @property
    def gap_place(self) -> int:
        if self.marks_gaps:
            return len(self.categories)
        return UNSEEN if self.fill is None else self.vocabulary.find(self.fill)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.categories, merges_i=self.merges_i)

    @cached_property
    def _words(self) -> dict[str, int]:
        return {each: k for k, each in enumerate(self.categories) if isinstance(each, str)}

    def feature(self, j: int) -> Value:
        return self.categories[j] if j < len(self.categories) else GAP

    def encode(self, raw: Raw, context: Context) -> Indices:
        values, codes = distinct(raw)
        if codes is None:
            with suppress(KeyError, TypeError):
                return np.array([*map(self._words.__getitem__, values)])
        find = self.vocabulary.find
        places = [
            AMBIGUOUS if scalar_fault(v) else _GAP if v in (None, "") else find(v) for v in values
        ]
        unknown = list(dict.fromkeys(v for v, k in zip(values, places, strict=True) if k == UNSEEN))
        unknown = [value for value in unknown if str(value) not in context.notation.marks]
        matched = dict(
            zip(unknown, self.vocabulary.match(unknown, self.name, context.notes), strict=True)
        )
        places = [
            matched.get(v, _GAP) if k == UNSEEN else k for v, k in zip(values, places, strict=True)
        ]
        context.refuse(
            self.name, values, codes, [at for at, k in enumerate(places) if k == AMBIGUOUS], _why
        )
        found = by_row(places, codes, _GAP)
        if count := int(np.count_nonzero(found == UNSEEN)):
            context.unseen[self.name] = np.flatnonzero(found == UNSEEN)
            unseen = [value for value in unknown if matched[value] == UNSEEN]
            context.notes.add(
                "unseen-category",
                f"Column {show(self.name)} never had {listing(unseen)} in training. In "
                f"{counted(count, 'row')} it counts as none of the categories."
                f"{self.vocabulary.likely_cause(unseen[0])}",
            )
        return context.fill(self, found, found < UNSEEN, self.gap_place)


def _why(value: Any) -> str:
    cure = "could be more than one category. Spell it as in training, as text"
    return "" if scalar_fault(value) else f"{show(value)} {cure}"
