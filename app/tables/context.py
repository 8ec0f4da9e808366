"""What every step of reading one file shares."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, cast

from app.errors import InvalidInput, Notice
from app.tables.cells import Cells, ColumnType
from app.tables.dates import DateOrder
from app.tables.expected import Expected
from app.tables.limits import Limits
from app.tables.names import LABELS, counted, listing, match_names, show
from app.tables.options import DecimalMark, ReadOptions, Recognised
from app.tables.spelling import MISSING_MARKS, MISSING_NUMBER_MARKS
from app.tables.table import Table

_NOTICES_OF_A_KIND = 20


@dataclass(frozen=True)
class Hint:
    """What is known of a column before its values are looked at."""

    name: str
    type: ColumnType | None = None
    date_order: DateOrder | None = None
    declared: bool = False  # the user set the type, so even quoted values are converted


@dataclass
class Context:
    options: ReadOptions
    limits: Limits
    expected: Expected | None
    decimal: DecimalMark = "."
    found: dict[str, Any] = field(default_factory=dict)  # the fields of Recognised
    notices: dict[str, list[str]] = field(default_factory=dict)
    marks_seen: dict[str, set[str]] = field(default_factory=dict)

    @cached_property
    def usual_missing(self) -> bool:
        if self.options.usual_missing is not None:
            return self.options.usual_missing
        return self.expected is None or self.expected.usual_missing

    @cached_property
    def own_marks(self) -> frozenset[str]:
        inherited = self.expected.missing if self.expected else ()
        return frozenset(("", *(self.options.missing or ()), *inherited))

    @cached_property
    def marks(self) -> frozenset[str]:
        return self.own_marks | MISSING_MARKS if self.usual_missing else self.own_marks

    @cached_property
    def number_marks(self) -> frozenset[str]:
        return self.marks | MISSING_NUMBER_MARKS if self.usual_missing else self.marks

    def warn(self, code: str, detail: str) -> None:
        self.notices.setdefault(code, []).append(detail)

    def warn_of_title(self, lines: int, title: str) -> None:
        self.warn(
            "title-skipped",
            f"Skipped {counted(lines, 'line')} above the table, starting with {show(title)}. "
            "`skip_rows` sets how many.",
        )

    def saw_marks(self, column: str, marks: Sequence[str]) -> None:
        if any(marks):
            self.marks_seen.setdefault(column, set()).update(filter(None, marks))

    def hints(self, names: Sequence[str], *, named: bool, labels: bool = False) -> list[Hint]:
        """A hint for each name, and with `labels` a last one for the column y."""
        expected = self.expected or Expected()
        known: dict[str, str | None] = {}
        if named:
            known |= {now: then for then, now in match_names(expected.names, names).items()}
        elif len(layouts := expected.layouts(len(names))) == 1:
            known |= zip(names, layouts[0], strict=True)
        if labels:
            names, known[LABELS] = [*names, LABELS], expected.target
        declared = self._declared_types(names)
        return [
            Hint(
                name,
                declared.get(name) or expected.types.get(known.get(name) or ""),
                self.options.date_order or expected.date_orders.get(known.get(name) or ""),
                name in declared,
            )
            for name in names
        ]

    def table(
        self, n_rows: int, cells: dict[str, Cells], sparse: Any = None, labels_apart: bool = False
    ) -> Table:
        if not n_rows or not (cells or sparse is not None):
            raise no_rows()
        if self.marks_seen:
            marks = sorted(set().union(*self.marks_seen.values()))
            self.warn(
                "missing-marks",
                f"Read as missing: {listing(marks)}, in {listing(self.marks_seen)}. "
                "Set `usual_missing=false` if such marks are real values.",
            )
        warnings = [
            Notice(code=code, detail=detail)
            for code, details in self.notices.items()
            for detail in _capped(details)
        ]
        recognised = Recognised(
            missing=tuple(sorted(self.own_marks - {""})),
            usual_missing=self.usual_missing,
            **self.found,
        )
        return Table(n_rows, cells, recognised, warnings, sparse, labels_apart)

    def _declared_types(self, names: Sequence[str]) -> dict[str, ColumnType]:
        declared = {}
        for entry in self.options.types or ():
            name, _, kind = entry.rpartition(":")
            if name not in names:
                raise InvalidInput(
                    "unknown-column",
                    f"`types` names the column {show(name)}. Choose from {listing(names)}.",
                )
            declared[name] = cast(ColumnType, kind)
        return declared


def no_rows() -> InvalidInput:
    return InvalidInput("no-rows", "The data has no rows. Send at least one row of values.")


def _capped(details: list[str]) -> list[str]:
    more = len(details) - _NOTICES_OF_A_KIND
    return details if more <= 0 else [*details[:-more], f"The same holds for {more:,} more."]
