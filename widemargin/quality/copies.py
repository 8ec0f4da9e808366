"""Which rows are copies of each other, as against equal by chance.

Equal rows are of one kind. Chance would repeat a kind as often as its values are common, or, where
columns go together, as often as it gives the kinds that differ from it in one column. The least
likely kinds are taken for copies, as many as can be while chance explains at most a tenth of their
repeats (after Benjamini and Hochberg's rule for false discoveries).
"""

import re
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from solver.arrays import Flags, Floats, Ints
from widemargin.features import Selection
from widemargin.quality.fingerprints import mixed, repeats_of
from widemargin.tables import Series, Table
from widemargin.tables.names import position_of

_BY_CHANCE = 0.1  # of the repeats that are taken for copies, at most
_DISAGREEING = 0.25  # of the repeated kinds, at most: a copy has the target of its original
_USUAL = 0.6  # a value of so many kinds tells nothing, like the zeros of one-hot columns
_MOST_VALUES = 500_000  # of the kinds that are judged one by one; the others go as most of these do
_COMPARED_COLUMNS, _COMPARED_KINDS = 60, 2000  # in the search for columns that repeat others


def originals(table: Table, selection: Selection) -> Ints | None:
    """For each selected row, the place of the first that it is a copy of, or else its own.

    None if there are no copies. Only the columns that the model uses are looked at.
    """
    prints = _fingerprints(table, selection)[selection.rows]
    if np.diff(np.sort(prints)).all():
        return None
    _, firsts, kind, counts = np.unique(
        prints, return_index=True, return_inverse=True, return_counts=True
    )
    # The kinds are in the order of their fingerprints, so the first are a random sample.
    size = table.n_rows * table.n_columns if table.sparse is None else table.sparse.nnz
    judged = slice(max(_COMPARED_KINDS, _MOST_VALUES * table.n_rows // max(1, size)))
    by_chance = len(prints) * _chances(table, selection, selection.rows[firsts[judged]])
    disagrees = np.zeros(len(firsts), bool)
    if selection.y is not None:
        disagrees[kind[selection.y != selection.y[firsts][kind]]] = True
    repeats = counts[judged] - 1
    found = _beyond_chance(repeats, by_chance, disagrees[judged])
    copied = (counts > 1) & (2 * repeats[found].sum() >= repeats.sum())
    copied[judged] = found
    return np.where(copied[kind], firsts[kind], np.arange(len(kind))) if copied.any() else None


def _beyond_chance(repeats: Ints, by_chance: Floats, disagrees: Flags) -> Flags:
    order = np.argsort(by_chance, kind="stable")
    order = order[by_chance[order] < 1]
    expected, found, torn, repeated = (
        each[order].cumsum() for each in (by_chance, repeats, disagrees, repeats > 0)
    )
    holds = (expected <= _BY_CHANCE * found) & (torn <= _DISAGREEING * repeated)
    holds &= np.diff(by_chance[order], append=1) > 0  # equally likely kinds share their fate
    return np.asarray((repeats > 0) & (by_chance <= by_chance[order[holds]].max(initial=-1)))


def _fingerprints(table: Table, selection: Selection) -> np.ndarray:
    prints = np.zeros(table.n_rows, np.uint64)
    if table.sparse is not None:
        X = _sparse_features(table, selection)
        sums = np.append(np.uint64(0), _entries(X).cumsum())
        return np.asarray(sums[X.indptr[1:]] - sums[X.indptr[:-1]])
    for name in selection.columns or ():
        for values in _values(table.cells[name]):
            prints = mixed(prints ^ _bits(values))
    return prints


def _chances(table: Table, selection: Selection, rows: Ints) -> Floats:
    """That a new row is of the kind of each of these, which are all different."""
    count, logs = len(rows), np.zeros(len(rows))
    if table.sparse is not None:
        X = _sparse_features(table, selection)[rows]
        return _chances_of_values(
            np.repeat(np.arange(count), np.diff(X.indptr)), _entries(X), count
        )
    columns: list[np.ndarray] = []
    for name in selection.columns or ():
        cells = table.cells[name].take(rows)
        if name in selection.text:
            logs += _log_chances_of_words(cells)
        else:
            columns += _values(cells)
    if not (columns := _without_redundant(columns)):
        return np.exp(logs)
    values = np.concatenate([mixed(mixed(_bits(c)) ^ np.uint64(j)) for j, c in enumerate(columns)])
    return np.exp(logs) * _chances_of_values(np.tile(np.arange(count), len(columns)), values, count)


def _chances_of_values(owners: Ints, values: np.ndarray, kinds: int) -> Floats:
    """Each of the `values` stands for one column's value in the kind that owns it."""
    logs, wholes = _log_shares(values, kinds), np.zeros(kinds, np.uint64)
    np.add.at(wholes, owners, values)
    neighbours = repeats_of(wholes[owners] - values) - repeats_of(wholes)[owners]
    shares = np.minimum(np.exp(logs), _USUAL)
    odds = np.bincount(owners, np.maximum(neighbours, 0) * shares / (1 - shares), kinds)
    alike = odds / np.maximum(1, np.bincount(owners, minlength=kinds)) / kinds
    return np.asarray(np.maximum(np.exp(np.bincount(owners, logs, kinds)), alike))


def _log_chances_of_words(cells: Series) -> Floats:
    codes, texts = cells.coded()
    bags = [sorted({*re.findall(r"\w+", str(text).casefold())}) for text in texts]
    numbers: dict[str, int] = {}
    words = np.array([numbers.setdefault(w, len(numbers)) for bag in bags for w in bag], np.int64)
    owners = np.repeat(np.arange(len(bags)), [len(bag) for bag in bags])
    chances = np.bincount(owners, _log_shares(words, len(bags)), len(bags) + 1)
    # Where there is one word, or no space between words, the whole text tells more.
    return np.asarray(np.minimum(chances[codes], _log_shares(codes, len(codes))))


def _log_shares(values: np.ndarray, kinds: int) -> Floats:
    shares = repeats_of(values) / kinds
    return np.where(shares > _USUAL, 0, np.log(shares))


def _without_redundant(columns: list[np.ndarray]) -> list[np.ndarray]:
    """A column that follows from another, as a country does from a city, is no further evidence.

    That shows only where the other's values recur among the kinds.
    """
    compared = (column[:_COMPARED_KINDS] for column in columns[:_COMPARED_COLUMNS])
    codes = [np.unique(column, return_inverse=True)[1] for column in compared]
    kept: list[int] = []
    for j in sorted(range(len(codes)), key=lambda j: -codes[j].max()):
        coarse = (codes[i] for i in kept if 2 * (codes[i].max() + 1) <= len(codes[i]))
        if not any(np.unique(c * len(c) + codes[j]).size == c.max() + 1 for c in coarse):
            kept.append(j)
    return [columns[j] for j in kept] + columns[_COMPARED_COLUMNS:]


def _values(cells: Series) -> Iterator[np.ndarray]:
    if cells.numbers is None:
        yield cells.coded()[0]
    else:
        yield from cells.numbers.reshape(len(cells), -1).T


def _sparse_features(table: Table, selection: Selection) -> sparse.csr_array:
    X = table.sparse
    named = selection.dropped if selection.columns is None else selection.columns
    is_named = np.isin(X.indices, [j for j in map(position_of, named) if j is not None])
    used = (is_named != (selection.columns is None)) & (X.data != 0)
    ends = np.append(0, used.cumsum())[X.indptr]
    return sparse.csr_array((X.data[used], X.indices[used], ends), X.shape)


def _entries(X: sparse.csr_array) -> np.ndarray:
    return mixed(mixed(_bits(X.data)) ^ X.indices.astype(np.uint64))


def _bits(values: np.ndarray) -> np.ndarray:
    """Equal for equal numbers, for 0 and -0, and for all gaps."""
    return np.where(np.isnan(values), np.nan, values + 0.0).astype(np.float64).view(np.uint64)
