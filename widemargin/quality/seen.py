"""Which rows of a table a model learned from.

A rare row that equals a training row is that row. A common one, in a table of few categories, may
be new, and to leave all such rows out would bias a score. They count as seen only where the table's
counts follow the training counts more closely than those of a fresh sample would.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr, chdtr

from solver.arrays import Flags, Ints
from solver.storage import Arrays, require
from widemargin.features import Recipe
from widemargin.quality.fingerprints import Fingerprints, Hashes, occurrence
from widemargin.tables import Table, Value

_SPARE_BITS = 23  # a new row matches by accident once in 2^23, or less
_UNLIKELY = 1e-3


@dataclass(frozen=True, eq=False)
class _Matches:
    """Row i is of the kind `kinds[i]`, of which training had `trained[kinds[i]]` rows.

    The training rows' kinds come first. `common` says of each row whether chance could match it.
    """

    kinds: Ints
    trained: Ints
    common: Flags

    @property
    def found(self) -> Flags:
        return np.asarray(self.trained[self.kinds] > 0)

    def counts(self, among: Flags) -> Ints:
        return np.bincount(self.kinds[among], minlength=len(self.trained))


@dataclass(frozen=True, eq=False)
class _Hashes:
    """Distinct hashes in four bytes each: cut short, sorted, and kept as the `steps` between them.

    A key's last bit says whether its row is common. The keys at `repeated` had `counts` rows.
    """

    steps: NDArray[np.uint32]
    repeated: NDArray[np.uint32]
    counts: NDArray[np.uint32]

    @classmethod
    def of(cls, rows: Fingerprints) -> Self:
        hashes, first, counts = np.unique(rows.hashes, return_index=True, return_counts=True)
        keys = np.sort(_cut(hashes, len(hashes)) << 1 | rows.common[first])
        repeated = np.flatnonzero(counts > 1)
        parts = np.diff(keys, prepend=0), repeated, counts[repeated]
        return cls(*(part.astype(np.uint32) for part in parts))

    @classmethod
    def from_arrays(cls, arrays: Arrays, prefix: str) -> Self:
        found = cls(*(arrays[f"{prefix}.{name}"] for name in ("steps", "repeated", "counts")))
        fits = all(each.dtype == np.uint32 and each.ndim == 1 for each in vars(found).values())
        require(fits and len(found.steps) > 0, "the training rows' hashes")
        inside = (found.repeated < len(found.steps)).all() and found.counts.all()
        require(bool(inside) and len(found.repeated) == len(found.counts), "those hashes' counts")
        return found

    def match(self, rows: Fingerprints) -> _Matches:
        keys, size = self.steps.cumsum(dtype=np.int64), len(self.steps)
        hashes, kinds = np.unique(rows.hashes, return_inverse=True)
        cut = _cut(hashes, size)
        places = np.minimum(np.searchsorted(keys >> 1, cut), size - 1)
        new = keys[places] >> 1 != cut
        common = (keys[places] & 1 == 1) & ~new
        places[new] = size + np.arange(np.count_nonzero(new))
        trained = np.append(np.ones(size, np.int64), np.zeros(new.sum(), np.int64))
        trained[self.repeated] = self.counts
        return _Matches(places[kinds], trained, common[kinds])


@dataclass(frozen=True, eq=False)
class Seen:
    """Hashes of the training rows' `inputs` and, if any are common, of their `wholes`: inputs and
    target together. They hold no value and no order, but can confirm a guess at a whole row."""

    inputs: _Hashes
    wholes: _Hashes | None = None

    @classmethod
    def of(cls, recipe: Recipe, table: Table, rows: Ints) -> Self:
        inputs, wholes = Fingerprints.of(recipe, table, rows)
        return cls(_Hashes.of(inputs), _Hashes.of(wholes) if inputs.common.any() else None)

    def arrays(self) -> Arrays:
        parts = {prefix: vars(part) for prefix, part in vars(self).items() if part}
        return {f"{prefix}.{name}": a for prefix, part in parts.items() for name, a in part.items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        """Raises ValueError or KeyError if the arrays, which may be a user's, do not fit."""
        wholes = _Hashes.from_arrays(arrays, "wholes") if "wholes.steps" in arrays else None
        return cls(_Hashes.from_arrays(arrays, "inputs"), wholes)

    def among(
        self,
        recipe: Recipe,
        table: Table,
        rows: Ints,
        target: str | None = None,
        labels: Mapping[str, Value] | None = None,
        overlaps: bool = False,
    ) -> Flags:
        """For each of the `rows`, whether it has to be taken for a training row.

        `overlaps` says that the table is known to hold a training file.
        """
        prints = Fingerprints.of(recipe, table, rows, target, labels)
        inputs = self.inputs.match(prints[0])
        if self.wholes is None:
            return inputs.found
        wholes, every = self.wholes.match(prints[1]), np.ones(len(rows), bool)
        sure = (inputs.found & ~inputs.common) | (wholes.found & ~wholes.common)
        if wholes.found.any() and not wholes.common.any():
            return sure
        if not (overlaps or _too_alike(inputs, every) or _too_alike(wholes, every)):
            return sure
        if (wholes.counts(every) >= wholes.trained).all():
            # With all the training rows taken out, a fresh sample may be left.
            rest = ~sure & (occurrence(wholes.kinds) >= wholes.trained[wholes.kinds])
            if not _too_alike(wholes, rest):
                return ~rest
        return inputs.found


def _cut(hashes: Hashes, count: int) -> Ints:
    return (hashes >> np.uint64(64 - _SPARE_BITS - count.bit_length())).astype(np.int64)


def _too_alike(matches: _Matches, among: Flags) -> bool:
    """Whether these rows are unlikely to be a sample that is independent of the training rows.

    If they were, each kind's m rows here and n in training would be a binomial split of m + n.
    """
    m, n = matches.counts(among), matches.trained
    if not (m * n).any():
        return False
    total, p = m + n, m.sum() / (m.sum() + n.sum())
    # One table holds the other, where chance would have left some kind short.
    for more, fewer, share in ((m, n, 1 - p), (n, m, p)):
        if (more >= fewer).all() and bdtr(total // 2, total, share).prod() < _UNLIKELY:
            return True
    # Or the splits are too even: the lower tail of χ², less the noise of kinds with a single row.
    m, n, odds = m[total > 1], n[total > 1], p / (1 - p)
    terms = 1 + (m * (m - 1) / odds + n * (n - 1) * odds - 2 * m * n) / (m + n)
    return len(terms) > 1 and bool(chdtr(len(terms) - 1, max(0.0, terms.sum())) < _UNLIKELY)
