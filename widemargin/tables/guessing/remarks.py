"""Rows among the data that are not data: empty ones, notes, totals and the header again."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from widemargin.errors import InvalidInput, Notes
from widemargin.tables.dates import is_date
from widemargin.tables.formats.grid import Block, Record, empty_rows
from widemargin.tables.formats.source import Source
from widemargin.tables.names import counted, listing, show
from widemargin.tables.notation import is_number, unit_in
from widemargin.tables.series import ColumnType, Indices, Series
from widemargin.tables.values import as_list

_SUM = r"((grand|sub)[ -]?)?(totals?|totaal|totale|sum|summe|gesamt|zwischensumme)"
_TOTAL = re.compile(rf"{_SUM}( ?[(:].*)?", re.I)
_SUBTOTAL = re.compile(rf"(.{{1,100}} )?{_SUM}([ :(].{{0,100}})?", re.I)
_AVERAGE = re.compile(r"(average|mean):?", re.I)
_MOST_NOTES = 10
_MOST_TRIES = 20
_PLACE = "place"
_OR_REPORT = " With `bad_rows=report`, the other lines are read."


def ragged(line: int, found: int, width: int, norm: str, cure: str = "") -> InvalidInput:
    return InvalidInput(
        "ragged-row",
        f"Line {line} has {counted(found, 'value')}, but {norm} {counted(width, 'column')}. Give "
        "every line a value for each column, with quotes around any that holds the delimiter. "
        f"If the layout was misjudged, set `delimiter` or `skip_rows`.{cure}",
    )


def is_quantity(text: str) -> bool:
    return is_number(text) or is_date(text) or bool(unit_in(text)) or as_list(text) is not text


def is_note(cells: Sequence[str]) -> bool:
    """A remark under the table, such as its source: a phrase alone on its line."""
    filled = [cell for cell in cells if cell]
    return len(filled) == 1 and bool(re.search(r"[^\W\d]{2}.*[ :]|^#", filled[0][:1000]))


def fits(cells: Sequence[str], types: Sequence[ColumnType | None], source: Source) -> bool:
    """Whether the row has values in the columns of known `types`, and all are of those types."""
    marks = source.notation.number_marks
    given = [(c, kind) for c, kind in zip(cells, types, strict=False) if kind and c not in marks]
    return bool(given) and all(is_quantity(c) for c, kind in given if kind in ("number", "date"))


@dataclass
class DataRows:
    """Takes the remarks out of a grid's blocks, and keeps the `places` of the rows that remain.

    `header` has the header's cells, and `types` those that are known. A row that fits them stays.
    """

    header: list[str] | None
    types: list[ColumnType | None]
    first_place: int
    source: Source
    places: list[Indices] = field(default_factory=list)
    end: int = 0

    def of(self, blocks: Iterator[Block]) -> Iterator[pl.DataFrame]:
        self.places = []
        for rows in self._without_footer(self._filled(blocks)):
            self.places.append(rows[_PLACE].to_numpy())
            self.source.limits.check_rows(
                self.places[-1][-1] + 1 - self._skipped if len(rows) else 0
            )
            yield rows.drop(_PLACE)

    def _filled(self, blocks: Iterator[Block]) -> Iterator[pl.DataFrame]:
        source, notes = self.source, dict[int, Record]()
        self.end, self._skipped, empty, repeats = self.first_place, self.first_place, 0, 0
        for rows, odd, places, span in blocks:
            span = rows.height if places is None else span
            blank, again = empty_rows(rows), self._repeats_header(rows)
            empty += int(blank.sum()) + span - rows.height - len(odd)
            repeats += int(again.sum())
            source.check_empty_rows(empty, self.end + span - empty)
            own = np.arange(span) if places is None else np.array(places, np.int64)
            kept = rows.with_columns(pl.Series(_PLACE, self.end + own))
            kept = kept.filter(~(blank | again))
            notes |= {self.end + place: record for place, record in odd.items()}
            last = kept[_PLACE][-1] if kept.height else -1
            for place, record in list(notes.items()):
                ends = place > last and len(notes) <= _MOST_NOTES and not source.options.keep_rows
                if not (ends and is_note(record.cells)):
                    found, cure = len(notes.pop(place).cells), "" if source.lenient else _OR_REPORT
                    fault = ragged(record.line, found, rows.width, "the table has", cure)
                    source.fault(place, fault)
            self.end, self._skipped = self.end + span, self._skipped + span - kept.height
            yield kept
        if empty:
            source.notes.add("empty-rows", f"Skipped {counted(empty, 'empty row')}.")
        if repeats:
            detail = f"Skipped {counted(repeats, 'row')} that repeated the header."
            source.notes.add("repeated-header", f"{detail} Set `keep_rows=true` if that is data.")
        for record in list(notes.values())[:1]:
            detail = f"Line {record.line} ({show(record.cells[0])}) and the rest were left out."
            source.notes.add("note-skipped", f"{detail} They look like notes under the table.")

    def _repeats_header(self, rows: pl.DataFrame) -> pl.Series:
        """As in files that were joined. A row that could be data, such as numbers, does not
        count."""
        names = [(j, name) for j, name in enumerate(self.header or ()) if name]
        words = [name for _, name in names if not is_number(name)]
        telling = len(words) > 1 or (words and self.source.types is None)
        same = pl.repeat(
            bool(telling and not self.source.options.keep_rows), rows.height, eager=True
        )
        for j, name in names:
            if not same.any():
                break
            cells = rows.to_series(j).str.strip_chars(' \t\ufeff"').str.to_lowercase()
            same &= (cells == name.lower()).fill_null(False)
        return same

    def _without_footer(self, blocks: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        source, last = self.source, next(blocks, None)
        if last is None:
            return
        for block in blocks:
            if block.height < 10:  # a footer is judged beside the rows above it
                last = last.vstack(block) if block.height else last
            else:
                yield last
                last = block
        for _ in range(0 if source.options.keep_rows else _MOST_NOTES):
            label = _footer_label(last.drop(_PLACE), totals_only=any(self.types))
            if label is None:
                break
            row = f"The row {show(label)} at the end looks like totals or a note"
            if fits([(cell or "").strip() for cell in last.row(-1)[:-1]], self.types, source):
                source.notes.add("totals-row", f"{row}, and was answered like any other.")
                break
            source.notes.add(
                "footer-skipped", f"{row}, and was left out. Set `keep_rows=true` if it is data."
            )
            last = last.head(-1)
        yield last


def _footer_label(rows: pl.DataFrame, totals_only: bool) -> str | None:
    if rows.height < 3 or rows.width < 2:
        return None
    cells = [(cell or "").strip() for cell in rows.row(-1)]
    filled = [(j, cell) for j, cell in enumerate(cells) if cell]
    words = [(j, cell) for j, cell in filled if not is_number(cell)]
    j, label = words[0] if len(words) == 1 and rows.height > 10 else filled[0]
    footer = bool(_TOTAL.fullmatch(label))
    if not totals_only and rows.height > 10:  # among few rows these may well be data
        footer |= (rows.width > 2 and j == 0 and is_note(cells)) or bool(_AVERAGE.fullmatch(label))
    return label if footer and (rows.to_series(j).str.strip_chars() == label).sum() == 1 else None


@np.errstate(over="ignore", invalid="ignore")
def subtotals(cells: dict[str, Series], n_rows: int, notes: Notes) -> Indices:
    """The rows that are called totals, and are the sums of those above them."""
    numbers = {name: each.as_numbers() for name, each in cells.items() if each.type == "number"}
    tries = _MOST_TRIES  # each of which goes through all columns
    for column in cells.values():
        if column.numbers is not None or not (numbers and tries):
            continue
        codes, levels = column.coded()
        named = [k for k, level in enumerate(levels) if _SUBTOTAL.fullmatch(str(level))]
        rows = np.flatnonzero(np.isin(codes, named)) if named else np.arange(0)
        if not 0 < 2 * len(rows) < n_rows:
            continue
        tries -= 1
        add_up = [_add_up(v, rows) for v in numbers.values() if not np.isnan(v[rows]).all()]
        # Beside its sums, a report's total may have averages, but it has no words.
        others = [
            c.gaps()[rows].all() for c in cells.values() if c is not column and c.type != "number"
        ]
        if any(add_up) and (all(add_up) or (others and all(others))):
            labels = listing(dict.fromkeys(levels[code] for code in codes[rows]))
            detail = f"Left out {counted(len(rows), 'row')} that sum those above them: {labels}."
            notes.add("subtotals-skipped", f"{detail} Set `keep_rows=true` if they are data.")
            return rows
    sums = [
        name
        for name, values in numbers.items()
        if n_rows >= 5
        and abs(values[-1]) > np.abs(values[:4]).max() > 0
        and _add_up(values, np.array([n_rows - 1]))
    ]
    if len(sums) > 1:
        detail = f"Row {n_rows - 1} is the sum of the rows above it in {listing(sums)}."
        notes.add("totals-row", f"{detail} If it holds totals, remove it from the file.")
    return np.arange(0)


def _add_up(values: np.ndarray, totals: Indices) -> bool:
    """Whether each total is the sum of the data since the start, or since an earlier total."""
    data = np.nan_to_num(values)
    data[totals] = 0
    sums = np.append(0, data.cumsum()[totals])
    claimed, reach = values[totals], 50  # groups that one total may span
    holds = np.isclose(sums[1:], claimed, rtol=1e-6, atol=0)
    for back in range(1, min(reach, len(totals)) + 1):
        holds[back - 1 :] |= np.isclose(
            sums[back:] - sums[:-back], claimed[back - 1 :], rtol=1e-6, atol=0
        )
    return bool(holds.all() and claimed.any() and np.diff(totals, prepend=-1).max() > 2)
