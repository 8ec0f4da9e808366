"""A 64-bit hash of each row's values, and whether another row could have them by chance.

Only the columns that a model uses count, as read and before any transform. Numbers are rounded to
float32 and dates to seconds, so the file's format does not matter. The rest is integer arithmetic.
Models store these hashes, so they must never change.
"""

import hashlib
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from solver.arrays import Flags, Floats, Ints
from widemargin.caller import stop_if_gone
from widemargin.errors import InvalidInput, Notes
from widemargin.features import Recipe
from widemargin.features.encoders import Encoder
from widemargin.features.encoders.base import Context
from widemargin.features.encoders.date import Date
from widemargin.features.encoders.number import Number
from widemargin.features.locating import locate, locate_target
from widemargin.features.targets import labels_of
from widemargin.tables import Series, Table, Value

Hashes: TypeAlias = NDArray[np.uint64]

_BAND = 1 << 20  # values hashed at once
_BUCKET_BITS = 22  # values are counted by the top bits of their hashes
_MOST_COMPARED = 4_000_000  # values, in a table whose rows are compared with their neighbours
_RARE = 0.01  # a row is rare if chance would give its table fewer others like it than this


@dataclass(frozen=True, eq=False)
class Fingerprints:
    """`common` marks the rows that chance could repeat. Equal rows that are rare are copies."""

    hashes: Hashes
    common: Flags

    @classmethod
    def of(
        cls,
        recipe: Recipe,
        table: Table,
        rows: Ints,
        target: str | None = None,
        labels: Mapping[str, Value] | None = None,
    ) -> tuple[Self, Self]:
        """Of the rows' inputs, and of their inputs and target together."""
        hashes = np.concatenate([band.hashes() for band in _bands(recipe, table, rows)])
        targets = _targets(recipe, table, rows, target, labels or {})
        ordered, expected = np.sort(hashes), np.zeros(len(rows))
        if (ordered[1:] == ordered[:-1]).any():
            expected = _expected(lambda: _bands(recipe, table, rows), repeats_of(hashes))
        with_target = (
            expected * (repeats_of(targets) - 1) / len(rows) if expected.any() else expected
        )
        wholes = mixed(hashes + mixed(targets))
        return cls(hashes, expected >= _RARE), cls(wholes, with_target >= _RARE)

    def copies(self) -> Flags:
        """The rows that repeat an earlier one, and not by chance."""
        _, kinds, counts = np.unique(self.hashes, return_inverse=True, return_counts=True)
        # Chance does not make every count a multiple of one number. Stacking a table does.
        times = int(np.gcd.reduce(counts))
        times = times if len(counts) * np.log10(times) >= 3 else 1
        return np.asarray(occurrence(kinds) >= np.where(self.common, counts[kinds] // times, 1))


def occurrence(kinds: Ints) -> Ints:
    """How many earlier rows are of each row's kind."""
    order, found = np.argsort(kinds, kind="stable"), np.empty(len(kinds), np.int64)
    found[order] = np.arange(len(kinds)) - np.searchsorted(kinds[order], kinds[order])
    return found


@dataclass(frozen=True, eq=False)
class _Band:
    """Row i has the `values` from `starts[i]` to `starts[i + 1]`, in the columns `places`.

    `recurs` marks values that are expected to come again, as categories are.
    """

    values: Hashes
    places: Ints
    starts: Ints
    recurs: Flags

    def cells(self) -> Hashes:
        return mixed(self.values ^ (self.places.astype(np.uint64) + np.uint64(1)) << np.uint64(32))

    def buckets(self) -> Ints:
        return (self.cells() >> np.uint64(64 - _BUCKET_BITS)).astype(np.int64)

    def sums(self, terms: NDArray[Any]) -> NDArray[Any]:
        return np.diff(np.append(np.zeros(1, terms.dtype), terms.cumsum())[self.starts])

    def terms(self) -> Hashes:
        """A zero adds nothing, so a sparse row has the hash of its dense form."""
        return np.asarray(self.cells() * (self.values != 0))

    def hashes(self) -> Hashes:
        return mixed(self.sums(self.terms()))

    def without_each(self) -> Hashes:
        """For each value, a hash of the rest of its row."""
        terms, columns = self.terms(), mixed(self.places.astype(np.uint64) + np.uint64(1))
        return np.asarray(np.repeat(self.sums(terms), np.diff(self.starts)) - terms + columns)


def _expected(bands: Callable[[], Iterator[_Band]], equals: Ints) -> Floats:
    """How many others like each row chance would give the table: the larger of two estimates.

    One takes the columns for independent. The other holds where they go together, as votes do: it
    counts the rows that differ in one column, times the odds of this row's value there.
    A row's `equals` are no evidence that its numbers or texts are frequent: they may be copies.
    """
    counts, found, top, first = np.zeros(1 << _BUCKET_BITS, np.int64), [], 0, 0
    for band in bands():
        np.add.at(counts, band.buckets(), 1)
    alike = None
    if counts.sum() <= _MOST_COMPARED:
        alike = repeats_of(np.concatenate([band.without_each() for band in bands()]))
    for band in bands():
        sizes = np.diff(band.starts)
        own = np.repeat(equals[top : top + len(sizes)], sizes)
        others = counts[band.buckets()] - np.where(band.recurs, 1, own)
        shares = np.maximum(others, 1e-9) / len(equals)
        expected = len(equals) * np.exp(band.sums(np.log(shares)))
        if alike is not None:
            odds = shares / np.maximum(1 - shares, shares)  # kept to 1 at most
            neighbours = np.maximum(alike[first : first + len(own)] - own, 0)
            expected = np.maximum(expected, band.sums(neighbours * odds) / np.maximum(sizes, 1))
        found.append(expected)
        top, first = top + len(sizes), first + len(own)
    return np.concatenate(found)


def _bands(recipe: Recipe, table: Table, rows: Ints) -> Iterator[_Band]:
    is_matrix = recipe.sparse is not None or table.sparse is not None
    widths = [column.width if column.type == "vector" else 1 for column in recipe.inputs]
    width = sum(widths) or recipe.width
    if table.sparse is not None:
        width = table.sparse.nnz // table.n_rows
    height = max(256, _BAND // max(1, width))
    names = {} if is_matrix else locate(table, recipe.expected, (), Notes())
    for top in range(0, len(rows), height):
        stop_if_gone()
        part = rows[top : top + height]
        if is_matrix:
            X = sparse.csr_array(recipe.apply(table, part)[0][:, : recipe.width])
            yield _Band(_bits(X.data), X.indices, X.indptr, np.full(X.nnz, recipe.width == 1))
            continue
        context = recipe.read(table, part[:1])[1]  # for the notation that it settles on
        context.rows = part
        values = np.column_stack(
            [_values(c, table.cells[names[c.name]].take(part), context) for c in recipe.inputs]
        )
        recurs = [c.type == "category" or (width == 1 and c.type != "text") for c in recipe.inputs]
        yield _Band(
            values.ravel(),
            np.tile(np.arange(width), len(part)),
            np.arange(len(part) + 1) * width,
            np.tile(np.repeat(recurs, widths), len(part)),
        )


def _values(column: Encoder, cells: Series, context: Context) -> Hashes:
    if isinstance(column, Number):
        return _bits(_plain(column).encode(cells, context))
    if isinstance(column, Date):
        seconds = np.rint(_plain(column).encode(cells, context) * 86_400)
        return mixed(seconds.astype(np.int64).view(np.uint64))
    if column.type == "text":
        return _spelled(cells)
    block = column.encode(cells, context)  # a vector's numbers, or a category's place
    return _bits(block) if column.type == "vector" else block.astype(np.int64).view(np.uint64)


def _plain(column: Encoder) -> Encoder:
    """It reads values as the column does, and gives them as they are."""
    return column.model_copy(update={"transform": None, "marks_gaps": False})


def _targets(
    recipe: Recipe, table: Table, rows: Ints, name: str | None, labels: Mapping[str, Value]
) -> Hashes:
    """All 0 for a model, or a table, that has none."""
    try:
        name = recipe.target and locate_target(table, recipe.expected, name)
        cells = labels_of(table, name, {**recipe.labels, **labels}) if name else None
    except InvalidInput:
        cells = None
    if cells is None:
        return np.zeros(len(rows), np.uint64)
    return _bits(cells.as_numbers()[rows]) if cells.codes is None else _spelled(cells.take(rows))


def _spelled(cells: Series) -> Hashes:
    codes, levels = cells.coded()
    return np.array([*map(_word, levels), 0], np.uint64)[codes]


def _word(value: Value) -> int:
    """1, "1.0" and true are one value. Case and spacing do not count."""
    text = " ".join(unicodedata.normalize("NFKC", str(value)).casefold().split())
    try:
        return int(_bits(np.array([float({"true": "1", "false": "0"}.get(text, text))]))[0])
    except ValueError:
        digest = hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest()
        return int.from_bytes(digest, "little")


@np.errstate(over="ignore")
def _bits(numbers: Floats) -> Hashes:
    rounded = numbers.astype(np.float32) + np.float32(0)  # -0 becomes 0
    return rounded.view(np.uint32).astype(np.uint64)


def mixed(x: Hashes) -> Hashes:
    """SplitMix64's finaliser: one to one, and each bit sways all the others."""
    x = (x ^ x >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ x >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return x ^ x >> np.uint64(31)


def repeats_of(hashes: NDArray[Any]) -> Ints:
    """For each, how many there are like it."""
    _, kinds, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    return counts[kinds]
