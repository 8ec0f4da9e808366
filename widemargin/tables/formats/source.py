"""One input while it is being read."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, TextIO

from widemargin.caller import stop_if_gone
from widemargin.errors import InvalidInput, Notes
from widemargin.tables.limits import LONGEST, Limits
from widemargin.tables.notation import DecimalMark, Notation
from widemargin.tables.options import ReadOptions, Recognised
from widemargin.tables.series import ColumnType, Indices
from widemargin.tables.table import Frame, Raw

BLOCK = 1 << 21

_MOST_FAULTS = 100_000
_EMPTY_ROWS = 1 << 21  # twice a spreadsheet's height, all of which an export may write
_WIDE, _COLUMNS_PER_ROW = 20_000, 10_000

_notation = lru_cache(maxsize=64)(Notation)  # which then works its marks out once


@dataclass
class Source:
    """`found` holds the fields of `Recognised`: options that were given, or have been guessed.

    `reserve` waits until there is room for so many more bytes.

    What is known from earlier rows of the same kind need not be guessed: the `types` of the only
    columns that will be used, the `widths` that rows with no names may have, the `usual_decimal`
    for a file that shows none, and how many features `n_sparse` rows have, which leave zeros out.
    """

    options: ReadOptions
    limits: Limits
    reserve: Callable[[int], None] = lambda _: None
    types: Mapping[str, ColumnType] | None = None
    widths: Collection[int] = ()
    usual_decimal: DecimalMark | None = None
    n_sparse: int = 0
    found: dict[str, Any] = field(default_factory=dict)
    notes: Notes = field(default_factory=Notes)
    faults: dict[int, str] = field(default_factory=dict)

    @property
    def format(self) -> str:
        return str(self.found["format"])

    @property
    def lenient(self) -> bool:
        """A row that cannot be read is then one of the `faults`, and the others are read."""
        return self.options.lenient

    @property
    def notation(self) -> Notation:
        options = self.options
        return _notation(
            tuple(sorted({*(options.missing or ())} - {""})),
            options.usual_missing is not False,
            self.found.get("decimal", options.decimal),
            options.date_order,
        )

    def fault(self, row: int, refusal: InvalidInput) -> None:
        if not self.lenient:
            raise refusal
        self.faults.setdefault(row, refusal.detail)
        if len(self.faults) > _MOST_FAULTS:
            detail = f"More than the limit of {_MOST_FAULTS:,} rows cannot be read. One of them:"
            raise InvalidInput("too-many-bad-rows", f"{detail} {refusal.detail}")

    def check_empty_rows(self, count: int, filled: int, *, one_by_one: bool = False) -> None:
        """Fewer pass where each is read by itself or, if `lenient`, has an error in the reply."""
        most = _MOST_FAULTS if self.lenient or one_by_one else _EMPTY_ROWS
        if count > most + 3 * filled:
            raise InvalidInput(
                "too-many-rows",
                f"The data has more than the limit of {most:,} empty rows, and 3 for each row "
                "with values. Remove them.",
            )

    def check_shape(self, rows: int, columns: int) -> None:
        """A column takes as long to read as a thousand values, however few it has."""
        self.limits.check_columns(columns)
        if columns - max(self.widths, default=0) > max(_WIDE, _COLUMNS_PER_ROW * rows):
            raise InvalidInput(
                "too-wide",
                f"The data has {columns:,} columns and hardly any rows. Past {_WIDE:,} columns, "
                f"the limit is {_COLUMNS_PER_ROW:,} for each row. Check its line breaks, or send "
                "it as LIBSVM.",
            )

    @contextmanager
    def text(self, path: Path) -> Iterator[TextIO]:
        encoding = self.found["encoding"]
        try:
            # This codec is UTF-8 that drops a byte-order mark.
            with path.open(
                encoding="utf-8-sig" if encoding in ("utf-8", "utf8") else encoding
            ) as text:
                yield text
        except UnicodeError as error:
            raise InvalidInput(
                "wrong-encoding",
                f"The file is not {encoding} throughout. Set `encoding` (cp1252 is usual on "
                "Windows), or save the file as UTF-8.",
            ) from error

    def frame(
        self, n_rows: int, cells: Mapping[str, Raw], places: Indices | None = None, **more: Any
    ) -> Frame:
        if not self.faults and not (n_rows and (cells or "sparse" in more)):
            raise no_rows()
        self.check_shape(n_rows, len(cells))
        recognised = Recognised(**vars(self.notation) | self.found)
        return Frame(
            n_rows,
            cells,
            recognised,
            self.notes.notices(),
            places=places,
            faults=self.faults,
            **more,
        )


def no_rows() -> InvalidInput:
    return InvalidInput("no-rows", "The data has no rows. Send at least one row of values.")


def next_block(text: TextIO, size: int = BLOCK) -> str:
    """About so many characters, to the end of a line."""
    stop_if_gone()
    return text.read(size) + text.readline(LONGEST + 1)


def filled_lines(text: TextIO, comment: str = "") -> Iterator[tuple[int, str]]:
    """Each line that is neither blank nor a `comment`, with its number. A run of those is passed
    over in one step."""
    number, skipped = 1, rf"(?:\s++|{comment}.*+)*+" if comment else r"\s*+"
    while block := next_block(text, BLOCK // 8):
        end = 0
        for found in re.finditer(f"{skipped}(.*)", block):
            start = max(end, block.rfind("\n", end, found.start(1)) + 1)
            number, end = number + block.count("\n", end, start), found.end()
            if found[1]:
                yield number, block[start:end]


def go_to(text: TextIO, line: int) -> None:
    text.seek(0)
    # So many characters hold no more than so many lines.
    while line > 1000 and (block := text.read(min(BLOCK, line - 2))):
        line -= block.count("\n")
    for _ in range(line - 1):
        if not text.readline():
            break
