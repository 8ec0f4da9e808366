"""One input while it is being read."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, TextIO

from app.errors import InvalidInput, Notes
from app.tables.cells import Indices
from app.tables.expected import Expected
from app.tables.limits import Limits
from app.tables.notation import Notation
from app.tables.options import ReadOptions, Recognised
from app.tables.table import Frame, Raw

BLOCK = 1 << 21

_notation = lru_cache(maxsize=64)(Notation)  # which then works its marks out once


@dataclass
class Source:
    """`found` holds the fields of `Recognised`: options that were given, or have been guessed.

    Rows to predict come with what the model has `expected`, and the columns to `keep` in the reply.
    If `lenient`, a row that cannot be read is one of the `faults`, and the others are read.
    """

    options: ReadOptions
    limits: Limits
    expected: Expected | None = None
    keep: Sequence[str] = ()
    lenient: bool = False
    found: dict[str, Any] = field(default_factory=dict)
    notes: Notes = field(default_factory=Notes)
    faults: dict[int, str] = field(default_factory=dict)

    @property
    def format(self) -> str:
        return str(self.found["format"])

    @property
    def notation(self) -> Notation:
        options, trained = self.options, self.expected.notation if self.expected else _notation()
        return _notation(
            tuple(sorted({*trained.missing, *(options.missing or ())} - {""})),
            trained.usual_missing if options.usual_missing is None else options.usual_missing,
            self.found.get("decimal", options.decimal),
            options.date_order,
        )

    def fault(self, row: int, refusal: InvalidInput) -> None:
        if not self.lenient:
            raise refusal
        self.faults.setdefault(row, refusal.detail)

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
    return text.read(size) + text.readline()


def go_to(text: TextIO, line: int) -> None:
    text.seek(0)
    for _ in range(line - 1):
        if not text.readline():
            break
