"""Decide the type of each column of an upload."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from widemargin.caller import while_wanted
from widemargin.errors import InvalidInput, Notes
from widemargin.tables.dates import from_serial, has_short_year, is_date, order_shown, to_days
from widemargin.tables.guessing.remarks import subtotals
from widemargin.tables.names import LABELS, counted, fold, listing, report_lookalikes, show
from widemargin.tables.notation import CODE, is_number, is_symbol, shared_unit
from widemargin.tables.options import ReadOptions
from widemargin.tables.series import (
    EXACT_INTEGERS,
    Codes,
    ColumnType,
    Floats,
    Series,
    Value,
    keep_levels,
    plain_numbers,
    spread,
)
from widemargin.tables.table import Frame, Raw, Table
from widemargin.tables.values import as_cells, as_vectors, refuse_mixed_labels, report_unusable

_FEW_CATEGORIES = 20
_SAMPLE = 200
_INFINITIES = {s + w for s in ("", "+", "-") for w in ("inf", "Inf", "INF", "Infinity", "infinity")}
_MEASURED = ("number", "date")
_LIST = re.compile(r"(?:\w+\()?[\[{]\s*(?:np\.|[-+.0-9eE]+[,\s]+[-+.0-9])")
_SEASON = re.compile(r"\d\d(\d\d)[-/](\d\d)")  # such as 2011-12, which is then no month
_LONG_DIGITS = re.compile(r"-?[0-9]{16,}")


def typed(frame: Frame, options: ReadOptions) -> Table:
    declared = {**frame.declared_types, **options.declared_types}
    for name in declared.keys() - frame.cells.keys():
        detail = f"`types` names the column {show(name)}. Choose from {listing(frame.cells)}."
        raise InvalidInput("unknown-column", detail)
    if frame.labels_apart and isinstance(labels := frame.cells[LABELS], list):
        refuse_mixed_labels(LABELS, labels)
        if any(isinstance(label, str) for label in labels):  # even if like dates or amounts
            declared = {LABELS: "category"} | declared
    guesser, cells, usable = _Guesser(frame, options), {}, len(frame.cells)
    for name, raw in while_wanted(frame.cells.items()):
        try:
            cells[name] = guesser.column(name, raw, declared.get(name))
            if isinstance(raw, Series) and raw.logical_type and name not in declared:
                cells[name] = replace(cells[name], logical_type=raw.logical_type)
        except InvalidInput as fault:
            if not (usable := usable - 1) or (frame.labels_apart and name == LABELS):
                raise
            report_unusable(name, fault.detail, guesser.notes)
            if not frame.recognised.header:  # the others are known by their places
                cells[name] = Series("number", np.full(frame.n_rows, np.nan), problem=fault.detail)
    if marks := guesser.marks_seen:
        guesser.notes.add(
            "missing-marks",
            f"Read as missing: {listing(sorted(set().union(*marks.values())))}, in "
            f"{listing(marks)}. Set `usual_missing=false` if such marks are real values.",
        )
    table = Table(frame.n_rows, cells, frame.recognised, [], frame.sparse, frame.labels_apart)
    is_report = frame.recognised.format in ("csv", "xlsx") and not options.keep_rows
    if is_report and len(totals := subtotals(cells, frame.n_rows, guesser.notes)):
        table = table.take(np.delete(np.arange(frame.n_rows), totals))
    return replace(table, warnings=frame.warnings + guesser.notes.notices())


class _Guesser:
    def __init__(self, frame: Frame, options: ReadOptions) -> None:
        self.notes, self.marks_seen = Notes(), dict[str, set[str]]()
        self._notation, self._options = frame.recognised.notation, options
        self._untyped = frame.recognised.is_untyped
        self._words = {n for n, kind in frame.declared_types.items() if kind not in _MEASURED}

    def column(self, name: str, raw: Raw, declared: ColumnType | None) -> Series:
        cells = as_cells(name, raw)
        if declared == "vector":
            return as_vectors(name, cells)
        if cells.type == "vector":
            if declared:
                raise InvalidInput("nested-value", f"Column {show(name)} holds vectors.")
            return cells
        self._saw(name, cells.marks)
        if cells.numbers is not None:
            cells = replace(cells, numbers=self._notation.without_marks(cells.numbers), marks=())
            if np.isinf(cells.as_numbers()).any():  # which is then reported like a stray word
                (codes, levels), declared = cells.coded(), declared or "number"
                levels = [str(level) if level in (np.inf, -np.inf) else level for level in levels]
                cells = Series("text", None, codes, levels)
            elif declared in (None, "number"):
                return cells
        kind: ColumnType | None = declared
        notation, notes = self._notation, Notes()
        marks = notation.marks if self._untyped and name not in self._words else notation.own_marks
        codes, levels = self._without(name, cells, marks)
        if kind is None and self._untyped and _has_lists(codes, levels):
            try:
                return as_vectors(name, Series("text", None, codes, levels))
            except InvalidInput as fault:
                self.notes.add("vectors-as-text", f"{fault.detail} It was read as words.")
        if kind in (None, "number"):
            numbers, unit = self._numbers(name, levels, kind, notes)
            if (kind := kind or self._guess(name, codes, levels, numbers)) == "number":
                self.notes.update(notes, "thousands-separator" * bool(self._options.decimal))
                return replace(self._number_cells(name, codes, levels, numbers), unit=unit)
        if kind == "date":
            return self._dates(name, *self._without(name, cells, notation.number_marks), declared)
        if kind == "category":
            report_lookalikes(name, levels, self.notes)
        return Series(kind or "text", codes=codes, levels=levels)

    def _saw(self, name: str, marks: Sequence[str]) -> None:
        for mark in filter(None, marks):
            self.marks_seen.setdefault(name, set()).add(mark)

    def _marked(self, name: str, levels: list[Value], marks: frozenset[str]) -> NDArray[np.bool_]:
        marked = np.array([str(level) in marks for level in levels], bool)
        self._saw(name, [str(levels[code]) for code in np.flatnonzero(marked)])
        return marked

    def _without(
        self, name: str, cells: Series, marks: frozenset[str]
    ) -> tuple[Codes, list[Value]]:
        codes, levels = cells.coded()
        marked = self._marked(name, levels, marks)
        return keep_levels(codes, levels, ~marked) if marked.any() else (codes, levels)

    def _numbers(
        self, name: str, levels: list[Value], kind: ColumnType | None, notes: Notes
    ) -> tuple[Floats, str]:
        """Each level's value, or NaN where it is no number, and the unit that they share."""
        numbers = np.array([np.nan if isinstance(v, bool | str) else v for v in levels], float)
        if not (self._untyped or kind):
            return numbers, ""
        places = [k for k, level in enumerate(levels) if isinstance(level, str)]
        texts, marks = [str(levels[k]) for k in places], self._notation.number_marks
        sample = [text for text in texts[:_SAMPLE] if text not in marks and text != "0"]
        unit = shared_unit(name, sample, 0 if kind else _FEW_CATEGORIES, self.notes)
        fits = is_symbol if is_symbol(unit) else unit.__eq__
        numbers[places] = self._notation.numbers(name, texts, notes, fits)
        numbers[np.isinf(numbers)] = np.nan
        # What a number would not keep: leading zeros, a telephone number's plus, or more digits
        # than float64 holds.
        has_signs = bool((numbers < 0).any())
        lossy = (
            (re.match(CODE, text) and not (has_signs and text[0] == "+"))
            or (_LONG_DIGITS.fullmatch(text) and abs(float(text)) >= EXACT_INTEGERS)
            for text in texts
        )
        wide_codes = len(texts) <= _FEW_CATEGORIES and all(
            t.isdecimal() and not t.isascii() for t in texts
        )
        if kind is None and not (np.modf(numbers)[0] % 1 > 0).any() and (wide_codes or any(lossy)):
            numbers[:] = np.nan
        return numbers, unit

    def _guess(self, name: str, codes: Codes, levels: list[Value], numbers: Floats) -> ColumnType:
        counts, numeric = np.bincount(codes[codes >= 0], minlength=len(levels)), ~np.isnan(numbers)
        if numeric.any():  # then infinities, however many, do not make it a category
            numeric |= np.array([level in _INFINITIES for level in levels], bool)
        marked = np.array([level in self._notation.number_marks for level in levels], bool)
        kind = _likeliest(levels, np.where(marked, 0, counts), numeric)
        if kind in _MEASURED:
            return kind
        if 2 * counts[numeric].sum() >= counts.sum() > 0 or numeric.sum() > 3 * (~numeric).sum():
            words = [levels[code] for code in np.flatnonzero(~numeric)[:3]]
            self.notes.add(
                "mixed-values",
                f"Column {show(name)} mixes numbers with values such as {listing(words)}, and "
                f"was read as {kind}. Name those in `missing`, or set the column's type in "
                "`types`.",
            )
        if levels and all(type(level) is str and is_number(level) for level in levels[:50]):
            self.notes.add(
                "digits-as-text",
                f"Column {show(name)} was read as {kind}, since its digits are quoted, start with "
                f"0 or +, or are too many for a number. For numbers, set `types={name}:number`.",
            )
        return kind

    def _number_cells(
        self, name: str, codes: Codes, levels: list[Value], numbers: Floats
    ) -> Series:
        kept = ~self._marked(name, levels, self._notation.number_marks)
        kept &= ~np.isin(numbers, self._notation.numeric_marks)
        (codes, levels), numbers = keep_levels(codes, levels, kept), numbers[kept]
        per_row = spread(numbers, codes)
        problem = self._report_strays(name, "number", codes, levels, per_row)
        if self._untyped:  # its numbers are shown as numbers, and only its stray words as text
            values = plain_numbers(numbers).values()
            levels = [text if v is None else v for text, v in zip(levels, values, strict=True)]
        if problem is None and (self._untyped or all(type(level) is float for level in levels)):
            return plain_numbers(per_row) if self._untyped else Series("number", per_row)
        return Series("number", per_row, codes, levels, problem=problem)

    def _dates(
        self, name: str, codes: Codes, levels: list[Value], declared: ColumnType | None
    ) -> Series:
        order = self._notation.date_order or order_shown(levels)
        days = [to_days(level, order) for level in levels]
        for code in (code for code, day in enumerate(days) if day is None and declared):
            days[code] = from_serial(levels[code], in_sheet=True)
        per_row = spread(np.array(days, dtype=np.float64), codes)
        unread = (code for code, day in enumerate(days) if day is None)
        doubtful = None if order else next((code for code in unread if is_date(levels[code])), None)
        if declared is None and has_short_year(levels[0]):
            self.notes.add(
                "two-digit-year",
                f"Column {show(name)}: in {show(levels[0])} the last number was read as a year "
                "from 1969 to 2068. If it is not, write dates like 2024-01-31.",
            )
        if doubtful is None:
            problem = self._report_strays(name, "date", codes, levels, per_row)
        else:
            problem = (
                f"Row {(codes == doubtful).argmax()}, column {show(name)}: "
                f"{show(levels[doubtful])} may start with the day or the month. Read it with "
                "`date_order=dmy` or `date_order=mdy`, or write dates like 2024-01-31."
            )
            self.notes.add("ambiguous-date", problem)
        return Series("date", per_row, codes, levels, date_order=order, problem=problem)

    def _report_strays(
        self, name: str, kind: str, codes: Codes, levels: list[Value], per_row: Floats
    ) -> str | None:
        rows = np.flatnonzero(np.isnan(per_row) & (codes >= 0))
        if not len(rows):
            return None
        words = [levels[code] for code in dict.fromkeys(codes[rows[:1000]].tolist())]
        cause = self._cause(name, words[0], kind) if isinstance(words[0], str) else ""
        self.notes.add(
            "stray-values",
            f"Column {show(name)} holds {kind}s, but {counted(len(rows), 'row')} "
            f"({listing(rows[:5].tolist(), len(rows))}) read {listing(words)}.{cause} Fix them, "
            "name them in `missing`, or set the column's type in `types`. Until then it cannot "
            "be used.",
        )
        return (
            f"Row {rows[0]}, column {show(name)}: {show(words[0])} is not a {kind}.{cause} "
            "Fix the value, or leave the column out with `drop`."
        )

    def _cause(self, name: str, word: str, kind: str) -> str:
        if fold(word) == fold(name):
            return " The header seems to be repeated."
        if kind == "date":
            return " The column mixes day-first and month-first dates." if is_date(word) else ""
        if is_number(word) and (decimal := self._notation.decimal):
            return f" The decimal mark was taken to be '{decimal}'; `decimal` sets it."
        return " It is in quotes, which makes it text." if is_number(word) else ""


def _has_lists(codes: Codes, levels: list[Value]) -> bool:
    """A few that recur, as the bins [0, 10] and [10, 20] do, are categories."""
    listed = 2 * sum(bool(_LIST.match(str(level))) for level in levels[:9]) > len(levels[:9])
    return listed and len(levels) > min(_FEW_CATEGORIES, np.count_nonzero(codes >= 0) / 2)


def _is_dated(sample: list[Value]) -> bool:
    seasons = (_SEASON.fullmatch(str(value)) for value in sample)
    if all(found and (int(found[2]) - int(found[1])) % 100 == 1 for found in seasons):
        return False
    return 2 * sum(is_date(value, months=True) for value in sample) > len(sample)


def _likeliest(
    levels: list[Value], counts: NDArray[np.int64], numeric: NDArray[np.bool_]
) -> ColumnType:
    total, others = int(counts.sum()), np.flatnonzero(~numeric & (counts > 0))
    strays = int(counts[others].sum())
    if total == 0:
        return "category" if levels else "number"
    if 2 * strays <= total and (strays <= 3 or 20 * strays <= total):
        return "number"
    if len(others) <= 5 and np.count_nonzero(numeric) > _FEW_CATEGORIES:
        return "number"  # measurements, of which many read "unknown" or the like
    sample = [levels[code] for code in others[:: max(1, len(others) // _SAMPLE)]]
    if 2 * strays > total and _is_dated(sample):
        return "date"
    return "text" if len(levels) > max(_FEW_CATEGORIES, total / 2) else "category"
