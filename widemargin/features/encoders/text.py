"""A text, as TF-IDF of its words and word pairs, and of the runs of characters within its words.

A term weighs (1 + ln count) × idf, and each of the two parts has unit length. The characters make
it work on misspellings, and on scripts that are written without spaces. A pretrained
encoder's vector may follow, also of unit length, and the terms then have half their weight.
With the transform `score`, all of that is boiled down to `TextScores`.
"""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, count, pairwise, repeat
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, model_validator
from scipy import sparse

from solver.arrays import Ints, Rows
from widemargin.caller import stop_if_gone
from widemargin.features.encoders.base import Context, Encoder, Input, distinct
from widemargin.features.encoders.text_scores import TextScores, folds_of, held_out
from widemargin.features.pretrained import Pretrained
from widemargin.features.vocabulary import merge_i
from widemargin.tables import Series, Table
from widemargin.tables.names import counted, show
from widemargin.tables.notation import Notation
from widemargin.tables.series import Floats
from widemargin.tables.table import Raw
from widemargin.tables.values import scalar_fault

MEANING = "(meaning)"  # the name of a pretrained encoder's features

MOST_LETTERS = 200_000  # of a text, about eighty pages

_TERMS_AT_ONCE = 1 << 20
_RUNS = (2, 3, 4, 5)
_MOST_TERMS = 100_000  # of each part; those in the most texts are kept
_MANY_TEXTS = 1000  # among which a term that only one of them has is left out
_FEW_TEXTS, _FOREIGN_SHARE, _MOSTLY_NEW = 30, 0.01, 0.55
# Python's \w lacks the vowel signs of Indic scripts, Thai and the like.
_MARKS = "".join(c for c in map(chr, range(0x300, 0x2000)) if unicodedata.category(c)[0] == "M")
_WORD = re.compile(rf"[\w{_MARKS}]+")

Numbering = Callable[[Iterable[str]], Iterable[int]]  # -1 for a term that is not known


class Terms(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    terms: tuple[str, ...]
    idf: tuple[float, ...]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(self.terms) != len(self.idf) or not all(0 < idf < 1e3 for idf in self.idf):
            raise ValueError("each term needs a weight")
        return self

    @classmethod
    def fit(cls, tally: Callable[[Numbering], Rows], weights: Floats) -> Self:
        numbers: dict[str, int] = defaultdict(count().__next__)
        counts = tally(lambda terms: map(numbers.__getitem__, terms))
        counts.data[:] = 1
        texts, total, terms = weights @ counts, weights.sum(), list(numbers)
        rows = np.bincount(counts.indices, minlength=len(terms))
        common = np.flatnonzero((rows > 1) | (texts > 1) | (len(weights) < _MANY_TEXTS))
        kept = sorted(common[np.argsort(-texts[common], kind="stable")[:_MOST_TERMS]].tolist())
        idf = 1 + np.log((1 + total) / (1 + texts[kept]))
        return cls(terms=tuple(terms[k] for k in kept), idf=tuple(idf.round(6).tolist()))

    @cached_property
    def _lookup(self) -> tuple[dict[str, int], Floats]:
        return {term: k for k, term in enumerate(self.terms)}, np.array(self.idf)

    @cached_property
    def _rarest(self) -> float:
        return max(self.idf, default=1.0)

    def known(self, text: str, is_new: Callable[[str], bool] = lambda _: False) -> float:
        """The share of a text's words that are among these, by weight. A new one weighs most."""
        numbers, words = self._lookup[0], {*_WORD.findall(text)}
        weights = [self.idf[numbers[w]] for w in words if w in numbers and not is_new(w)]
        total = math.fsum(weights)
        return total / (total + self._rarest * (len(words) - len(weights))) if words else 1.0

    def weigh(self, tally: Callable[[Numbering], Rows]) -> Rows:
        numbers, idf = self._lookup
        counts = tally(lambda terms: map(numbers.get, terms, repeat(-1)))
        values, sizes = (1 + np.log(counts.data)) * idf[counts.indices], np.diff(counts.indptr)
        lengths = np.sqrt(np.add.reduceat(np.square(values), counts.indptr[:-1][sizes > 0]))
        values /= np.repeat(lengths, sizes[sizes > 0])
        return sparse.csr_array((values, counts.indices, counts.indptr), (len(sizes), len(idf)))


class Text(Encoder):
    TRANSFORMS = ("category",)

    type: Literal["text"] = "text"
    words: Terms
    characters: Terms
    merges_i: bool = False  # false in the models of release 0.2
    encoder: Pretrained | None = None
    least_known: float = 0  # share of its words; a text with less is unfamiliar
    scores: TextScores | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.scores and self.scores.weights.shape[1] != self._n_features + 1:
            raise ValueError("each term needs a weight in the scores")
        return self

    @classmethod
    def fit(cls, name: str, cells: Series, weights: Floats | None, transform: Any) -> Self:
        codes, levels = cells.coded()
        texts, totals = (
            _normal(levels, merges_i=True),
            np.bincount(codes + 1, weights, len(levels) + 1)[1:].astype(float),
        )
        words = Terms.fit(lambda numbering: _word_counts(texts, numbering), totals)
        characters = Terms.fit(lambda numbering: _run_counts(texts, numbering), totals)
        least = _least_known([texts[k] for k in np.flatnonzero(totals)], words)
        return cls(name=name, words=words, characters=characters, merges_i=True, least_known=least)

    def scored(self, cells: Series, y: Floats | Ints, weights: Floats | None, classes: int) -> Self:
        X, folds = self._features(cells, Context(Notation()))
        weights = np.ones(len(y)) if weights is None else weights
        scores = TextScores.fit(X, held_out(folds, cells.coded()[0]), y, weights, classes)
        return self.model_copy(update={"scores": scores})

    def describe(self) -> Input:
        return super().describe().model_copy(update={"transform": self.scores and "score"})

    @property
    def has_terms(self) -> bool:
        return self.scores is None

    @property
    def is_scaled(self) -> bool:
        return not self.has_terms

    @property
    def n_terms(self) -> int:
        return len(self.words.terms) + len(self.characters.terms)

    @property
    def width(self) -> int:
        return self.scores.count if self.scores else self._n_features

    @property
    def _n_features(self) -> int:
        return self.n_terms + (self.encoder.width if self.encoder else 0)

    def feature(self, j: int) -> str:
        """A run of characters has … on each side where its word may go on."""
        if self.scores:
            return f"(score {j + 1})"
        if j >= self.n_terms:
            return MEANING
        if j < len(self.words.terms):
            return self.words.terms[j]
        return f"…{self.characters.terms[j - len(self.words.terms)]}…".replace("… ", "").replace(
            " …", ""
        )

    def encode(self, raw: Raw, context: Context) -> Rows:
        features, folds = self._features(raw, context)
        return self.scores.of(features, folds) if self.scores else features

    def _features(self, raw: Raw, context: Context) -> tuple[Rows, Ints]:
        """With each text's fold among the `scores`."""
        values, codes = distinct(raw)
        wrong = [at for at, value in enumerate(values) if scalar_fault(value)]
        context.refuse(self.name, values, codes, wrong, lambda _: "")
        marks = context.notation.marks  # an upload has made gaps of them, and a request has not
        values = [None if type(value) is str and value in marks else value for value in values]
        values = values if codes is None else [*values, None]
        texts = _normal(values, self.merges_i)
        words = self.words.weigh(lambda numbering: _word_counts(texts, numbering))
        runs = self.characters.weigh(lambda numbering: _run_counts(texts, numbering))
        features = sparse.hstack([words, runs], "csr")
        if self.encoder:
            vectors = sparse.csr_array(self.encoder.embed([*map(to_embed, values)]), dtype=float)
            features = sparse.hstack([features / 2, vectors], "csr")
        folds = folds_of(texts)
        if codes is not None:
            features, folds = features[codes], folds[codes]
        if self.least_known:
            is_foreign = np.array([self.words.known(text) < self.least_known for text in texts])
            if len(rows := np.flatnonzero(is_foreign if codes is None else is_foreign[codes])):
                context.foreign[self.name] = rows
        if any(type(value) is str and len(value) > MOST_LETTERS for value in values):
            detail = f"only the first {MOST_LETTERS:,} characters of a text are read"
            context.notes.add("long-text", f"Column {show(self.name)}: {detail}.")
        if empty := int(np.count_nonzero(np.diff(features.indptr) == 0)):
            detail = f"in {counted(empty, 'row')} it is empty, or has nothing that training had"
            context.notes.add("empty-text", f"Column {show(self.name)}: {detail}.")
        return features, folds

    def by_word(self, text: object, shares: dict[int, float]) -> dict[str, float]:
        """Numbers for a text's features, as numbers for its words. Each is split evenly among
        the places where its term stands."""
        if self.scores:
            X, (fold,) = self._features([text], Context(Notation()))
            parts = self.scores.parts(X.indices, X.data, fold)
            slopes = [shares.get(k, 0) / (total or 1) for k, total in enumerate(parts.sum(axis=0))]
            shares = dict(zip(X.indices.tolist(), (parts @ slopes).tolist(), strict=True))
        (normal,) = _normal([text], self.merges_i)
        words, runs = self.words._lookup[0], self.characters._lookup[0]
        # Each distinct term or piece: its words, and how often it gives each feature.
        sources = [
            (term.split(), {words[term]: times})
            for term, times in Counter(_words_and_pairs(normal)).items()
            if term in words
        ]
        for piece, times in Counter(normal.split()).items():
            known = Counter(len(words) + runs[run] for run in _runs(piece) if run in runs)
            sources.append((_WORD.findall(piece) or [piece], {k: times * known[k] for k in known}))
        places, totals = Counter[int](), defaultdict[str, float](float)
        for own, features in sources:
            places.update({feature: times * len(own) for feature, times in features.items()})
        for own, features in sources:
            if found := [
                shares[k] * times / places[k] for k, times in features.items() if k in shares
            ]:
                each = sum(found)
                for word in own:
                    totals[word] += each
        if meaning := [share for feature, share in shares.items() if feature >= self.n_terms]:
            totals[MEANING] = sum(meaning)
        return totals


def to_embed(value: object) -> str:
    return "" if value is None else str(value).strip()


def distinct_texts(table: Table, names: Iterable[str]) -> list[str]:
    """In an order that depends on nothing else."""
    columns = (table.column(name).coded() for name in names)
    return sorted(
        {to_embed(levels[k]) for codes, levels in columns for k in np.unique(codes[codes >= 0])}
    )


def _least_known(texts: list[str], words: Terms) -> float:
    """What nearly all of the texts would have, had each been left out of training."""
    if len(texts) < _FEW_TEXTS:
        return 0
    counts = Counter(word for text in texts for word in {*_WORD.findall(text)})
    needed, some = 2 + (len(texts) >= _MANY_TEXTS), texts[:: 1 + len(texts) // 2000]
    shares = [words.known(text, lambda word: counts[word] < needed) for text in some]
    return min(_MOSTLY_NEW, float(np.quantile(shares, _FOREIGN_SHARE, method="lower")))


def _normal(values: Sequence[Any], merges_i: bool) -> list[str]:
    cut = ("" if value is None else str(value)[:MOST_LETTERS] for value in values)
    texts = [unicodedata.normalize("NFKC", text).casefold()[: 2 * MOST_LETTERS] for text in cut]
    return [*map(merge_i, texts)] if merges_i else texts


def _words_and_pairs(text: str) -> list[str]:
    words = _WORD.findall(text)
    return [*words, *map(" ".join, pairwise(words))]


def _runs(piece: str) -> list[str]:
    padded = f" {piece} "
    return [padded[at : at + size] for size in _RUNS for at in range(len(padded) - size + 1)]


def _counts(items: Iterable[list[str]], numbering: Numbering) -> Rows:
    """(item, term). Each item's strings are let go before the next one's are made."""
    left = iter(items)
    parts = [_some_counts(left, numbering)]
    for following in left:
        stop_if_gone()
        parts.append(_some_counts(chain([following], left), numbering))
    if len(parts) == 1:
        return parts[0]
    width = max(part.shape[1] for part in parts)
    for part in parts:
        part.resize((part.shape[0], width))
    return sparse.vstack(parts, "csr")


def _some_counts(items: Iterator[list[str]], numbering: Numbering) -> Rows:
    """Of the next items, until they have so many terms."""
    ends = [0]

    def sized() -> Iterable[list[str]]:
        while ends[-1] < _TERMS_AT_ONCE and (terms := next(items, None)) is not None:
            ends.append(ends[-1] + len(terms))
            yield terms

    numbers = np.fromiter(numbering(chain.from_iterable(sized())), np.int32)
    known = numbers >= 0
    starts = np.append(0, known.cumsum())[ends].astype(np.int32)
    shape = len(ends) - 1, numbers.max(initial=0) + 1
    counts = sparse.csr_array((np.ones(starts[-1]), numbers[known], starts), shape)
    counts.sum_duplicates()
    return counts.copy() if len(numbers) >= _TERMS_AT_ONCE else counts  # frees the repeats' room


def _word_counts(texts: list[str], numbering: Numbering) -> Rows:
    return _counts(map(_words_and_pairs, texts), numbering)


def _run_counts(texts: list[str], numbering: Numbering) -> Rows:
    """Words recur, so the runs of each are found once."""
    numbers: dict[str, int] = defaultdict(count().__next__)
    pieces = _counts(map(str.split, texts), lambda found: map(numbers.__getitem__, found))
    runs = _counts(map(_runs, numbers or [""]), numbering)
    return (pieces @ runs).tocsc().tocsr()  # which sorts each row in linear time
