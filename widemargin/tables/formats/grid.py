"""Cells of text in rows, as sheets and delimited files have them, and their way into columns."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from widemargin.caller import while_wanted
from widemargin.errors import Notes
from widemargin.tables.names import listing, show
from widemargin.tables.notation import CODE, Notation, to_number
from widemargin.tables.series import EXACT_INTEGERS, Floats, Series, plain_numbers

SAMPLE_ROWS = 200
SAMPLE_CELLS = 20_000

_FEW_ROWS = 1000  # that Python codes in less time than polars takes to begin
_FEW_SPELLINGS = 100  # of fractions in a column, which may then be labels


class Record(NamedTuple):
    line: int  # where it starts, from 1
    cells: list[str]
    end: int  # the line after it
    quoted: bool = False  # its first cell was


class Block(NamedTuple):
    """`rows` of strings. Where empty or `ragged` ones were left out, `places` numbers the others
    among the `span` that the block had."""

    rows: pl.DataFrame
    ragged: dict[int, Record]
    places: list[int] | None = None
    span: int = 0


@dataclass(frozen=True)
class TextGrid:
    """`sample` has the first rows that are not empty, after those of the option `skip_rows`.

    `blocks(first_line, width)` reads from that line on, and can be called again.
    `most_rows(width)` is a bound on how many rows it will yield.
    """

    sample: list[Record]
    blocks: Callable[[int, int], Iterator[Block]]
    most_rows: Callable[[int], int]


def empty_rows(frame: pl.DataFrame) -> pl.Series:
    blank = frame.to_series().str.strip_chars().fill_null("") == ""
    if not blank.any():
        return blank
    return frame.select(
        pl.all_horizontal(pl.all().str.strip_chars().fill_null("") == "")
    ).to_series()


def coded(texts: pl.Series, *, strip: bool = False) -> Series:
    """Strings as they are written, with no type yet."""
    if len(texts) < _FEW_ROWS:
        places: dict[str, int] = {}
        bare = (text.strip() if text and strip else text for text in texts.to_list())
        own = [places.setdefault(text, len(places)) if text else -1 for text in bare]
        return Series("text", codes=np.array(own, np.int32), levels=[*places])
    texts = texts.str.strip_chars() if strip else texts
    levels = texts.drop_nulls().unique(maintain_order=True)
    levels = levels.filter(levels != "")
    codes = texts.cast(pl.Enum(levels), strict=False).to_physical().cast(pl.Int32).fill_null(-1)
    return Series("text", codes=codes.to_numpy(), levels=levels.to_list())


@dataclass
class ColumnReader:
    """Plain numbers become float64 block by block, so that they are never all held as text.

    The columns that are to stay `verbatim`, and those that hold anything else, stay strings.
    """

    names: list[str]
    verbatim: Collection[int]
    notation: Notation
    notes: Notes
    n_rows: int = 0
    _spellings: dict[int, set[str]] = field(default_factory=dict)

    def read(
        self, blocks: Callable[[], Iterable[pl.DataFrame]], most_rows: int
    ) -> dict[str, Series]:
        # The pages of a column that is never written cost nothing.
        numbers, late = np.empty((len(self.names), most_rows)), list[int]()
        texts: dict[int, list[pl.Series]] = {j: [] for j in self.verbatim}
        marks: dict[int, set[str]] = {}
        for block in blocks():
            odd = self._scan(
                block, [j for j in range(block.width) if j not in texts], numbers, marks
            )
            texts |= {j: [] for j in odd}
            late += odd if self.n_rows else []
            for j in texts.keys() - late:
                texts[j].append(block.to_series(j))
            self.n_rows += block.height
        for block in blocks() if late else ():  # they began as numbers, so their texts were lost
            for j in late:
                texts[j].append(block.to_series(j))
        cells = {}
        for j, name in while_wanted(enumerate(self.names)):
            if texts.get(j):
                cells[name] = coded(pl.concat(texts.pop(j)), strip=True)
            else:
                cells[name] = plain_numbers(numbers[j, : self.n_rows], marks.get(j, ()))
                self._report_merged(name, self._spellings.get(j, set()))
        return cells

    def _scan(
        self, block: pl.DataFrame, live: list[int], numbers: Floats, marks: dict[int, set[str]]
    ) -> list[int]:
        """Store the block's plain numbers, and return the columns that turn out to hold more."""
        if not live or not block.height:
            return []
        # As one long series, a thousand columns take no more calls than one.
        columns = block.get_columns()
        texts = pl.concat([columns[j] for j in live], rechunk=True)
        values = self._numbers(texts)
        odd = ~(np.abs(values) < EXACT_INTEGERS)
        if len(where := np.flatnonzero(odd | bool(self.notation.missing))):
            bare = texts.gather(where).str.strip_chars()
            marked = bare.is_in(list(self.notation.marks)).fill_null(True).to_numpy()
            values[where] = np.where(marked, np.nan, self._numbers(bare))
            odd[where] = ~marked & ~(np.abs(values[where]) < EXACT_INTEGERS)
            seen = pl.DataFrame({"column": where // block.height, "mark": bare}).filter(marked)
            for k, mark in seen.filter(pl.col("mark") != "").unique().iter_rows():
                marks.setdefault(live[k], set()).add(mark)
        whole = np.flatnonzero(values == np.floor(values))
        odd[whole] |= texts.gather(whole).str.strip_chars().str.contains(CODE).to_numpy()
        values, failed = values.reshape(len(live), -1), odd.reshape(len(live), -1).any(axis=1)
        numbers[np.array(live)[~failed], self.n_rows : self.n_rows + block.height] = values[~failed]
        for j in np.array(live)[(values > np.floor(values)).any(axis=1)].tolist():
            if len(known := self._spellings.setdefault(j, set())) <= _FEW_SPELLINGS:
                known.update(
                    columns[j].drop_nulls().unique().head(2 * _FEW_SPELLINGS).str.strip_chars()
                )
        return [live[k] for k in np.flatnonzero(failed)]

    def _numbers(self, texts: pl.Series) -> Floats:
        """NaN for all else, and for a number with spaces around it."""
        if self.notation.decimal == ",":
            texts = texts.str.replace_many([".", ","], ["_", "."])
        return texts.cast(pl.Float64, strict=False).to_numpy(writable=True)

    def _report_merged(self, name: str, spellings: set[str]) -> None:
        """Versions or sections, such as 1.1 and 1.10, are one number."""
        by_value: dict[float, list[str]] = {}
        for text in sorted(spellings) if len(spellings) <= _FEW_SPELLINGS else ():
            by_value.setdefault(to_number(text, self.notation.decimal or "."), []).append(text)
        for alike in [texts for value, texts in by_value.items() if texts[1:] and value % 1 > 0][
            :1
        ]:
            self.notes.add(
                "merged-spellings",
                f"Column {show(name)}: {listing(alike)} were read as one number. If they are "
                f"different labels, set `types={name}:category`.",
            )
