"""What a model remembers of its training rows, to compare other rows with.

It goes into exports, so it holds no single row's value and no rare category's share.
"""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from solver.arrays import Flags, Floats, Ints, Rows, dense, starts_of
from solver.model import Model
from solver.storage import Arrays, require
from widemargin.features.grouping import Grouping, find_grouping
from widemargin.features.recipe import Recipe
from widemargin.features.rounding import rounded_knots, rounded_ranges
from widemargin.features.sample import Sample
from widemargin.features.shares import RangeShares, pooled, pools_of, ranks_of
from widemargin.features.usual_range import UsualRange, usual_range

_FALSE_ALARMS = 0.002  # the share of ordinary rows that each kind of check may flag
_KNOTS = 33
_MOST_MEASURED = 4096
_MOST_TALLIED = 256  # of each column
_WIDE = 30  # numbers, among which some that were nearly always 0 are bound to turn up
_FEW = 10  # rows
_PROBING_WORK = 5e8  # multiply-adds


@dataclass(frozen=True, eq=False)
class Profile:
    """Made from a sample of `n_rows`. Features are the recipe's, listed in rising order.

    central, centre  The features that are not 0 in the `typical` row, and their values.
    measured         The features of numbers, dates and vectors, but for gap indicators.
    ranges           (measured, field of `UsualRange`), of a number as it is before any transform.
    knots            (measured, knot): rounded quantiles, likewise.
    means            (measured,): of the features themselves. NaN where it is not known.
    tallied          The features of common categories and terms.
    n_pools, pools   (input,), and end to end the shares of each one's pools of other categories.
    novel            (input,): the share of later rows that may be expected to have a new category.
    closed           (input,): whether it is a category that is unlikely to have others.
    near_vectors     Whether nearly all of the rows are within reach of a support vector.
    """

    width: int
    n_rows: int
    central: Ints
    centre: Floats
    measured: Ints
    ranges: Floats
    knots: Floats
    means: Floats
    tallied: Ints
    n_pools: Ints
    pools: Floats
    novel: Floats
    closed: Flags
    near_vectors: bool
    shares: RangeShares
    grouping: Grouping

    @cached_property
    def typical(self) -> Floats:
        """An unscaled row of medians and commonest categories, with no text."""
        row = np.zeros(self.width)
        row[self.central] = self.centre
        return row

    def categories(self, recipe: Recipe, k: int) -> tuple[Ints, Floats]:
        """For input k, the bin of each category, and the bins' shares: tallied ones, then pools."""
        start, end = recipe.starts[k : k + 2]
        first, last = self.tallied.searchsorted([start, end])
        pools = self.pools[slice(*starts_of(self.n_pools)[k : k + 2])]
        bins = np.full(end - start, -1)
        bins[self.tallied[first:last] - start] = np.arange(last - first)
        bins[bins < 0] = last - first + pools_of(len(bins) - last + first, len(pools))
        return bins, np.append(self.shares.tallies[first:last], pools)

    @classmethod
    def of(cls, sample: Sample, model: Model) -> Self:
        recipe, count, used = sample.recipe, sample.n_rows, sample.rows_with_feature
        is_number = _are_numbers(recipe)
        central = np.flatnonzero(is_number & (2 * used >= count))
        typical = np.zeros(recipe.width)
        typical[central] = np.median(dense(sample.X[:, central]), axis=0)

        tallied, pools = [np.arange(0)], [np.zeros(0)] * len(recipe.inputs)
        novel, closed = np.zeros(len(recipe.inputs)), np.zeros(len(recipe.inputs), bool)
        for k, (column, start) in enumerate(zip(recipe.inputs, recipe.starts, strict=False)):
            own = used[start : start + (column.n_terms if column.type == "text" else column.width)]
            if column.type == "category" or column.has_terms:
                common = _commonest(own, fewest_tallied(count), _MOST_TALLIED)
                tallied.append(start + common)
            if column.type == "category":
                pools[k] = pooled(np.delete(own, common)) / count
                # New categories come about as often as those that were seen once (Good, Turing).
                novel[k] = np.count_nonzero(own == 1) / count
            if column.type == "category" and column.fill is not None:
                typical[start + column.categories.index(column.fill)] = 1
                closed[k] = novel[k] <= _FALSE_ALARMS

        fewest = min(_FEW, count / 2) if np.count_nonzero(is_number) > _WIDE else 0
        measured = _commonest(np.where(is_number, used, -1), fewest, _MOST_MEASURED)
        ranges, knots = _measure(sample, measured)
        central, common = np.flatnonzero(typical), np.concatenate(tallied)
        shares = RangeShares.of(sample, measured, knots, common)
        profile = cls(
            width=recipe.width,
            n_rows=count,
            central=central,
            centre=typical[central],
            measured=measured,
            ranges=ranges,
            knots=knots,
            means=np.full(count, 1 / count) @ sample.X[:, measured],
            tallied=common,
            n_pools=np.array([*map(len, pools)], np.int64),
            pools=np.concatenate([np.zeros(0), *pools]),
            novel=novel,
            closed=closed,
            near_vectors=_are_near_vectors(sample.X, model),
            shares=shares,
            grouping=find_grouping(sample),
        )._rounded(recipe)
        ranks = ranks_of(sample, measured, profile.knots)
        return replace(profile, shares=shares._replace(ranks=ranks))

    def _rounded(self, recipe: Recipe) -> Self:
        knots, ranks = rounded_knots(self.knots, self.shares.ranks, self.n_rows)
        ranges, typical = rounded_ranges(self.ranges, knots), self.typical.copy()
        middles = as_features(recipe, self.measured, knots[:, _KNOTS // 2, None])[:, 0]
        if recipe.sparse:
            ranges[:, -1] = middles
        unmeasured = np.setdiff1d(self.central, self.measured)
        typical[unmeasured] = [float(f"{value:.2g}") for value in typical[unmeasured]]
        typical[self.measured] = middles
        central = np.flatnonzero(typical)
        return replace(
            self,
            central=central,
            centre=typical[central],
            ranges=ranges,
            knots=knots,
            shares=self.shares._replace(ranks=ranks),
        )

    def arrays(self) -> Arrays:
        own = {name: np.asarray(getattr(self, name)) for name in _STORED}
        return own | self.shares._asdict() | _grouping_arrays(self.grouping)

    @classmethod
    def from_arrays(cls, recipe: Recipe, arrays: Arrays) -> Self:
        """A profile of release 0.2 has no `means`, and its numbers are rounded here."""
        is_exact = "means" not in arrays
        count, inputs = len(arrays["measured"]), len(recipe.inputs)
        for name in ("central", "measured", "tallied"):
            listed = arrays[name]
            rising = listed.ndim == 1 and (np.diff([-1, *listed, recipe.width]) > 0).all()
            require(listed.dtype == np.int64 and bool(rising), f"the profile's {name} features")
        if is_exact:
            arrays = arrays | _missing_from_second_release(recipe, arrays)
        layouts: dict[str, tuple[Any, Any]] = {
            "n_rows": ((), np.int64),
            "near_vectors": ((), bool),
            "centre": (arrays["central"].shape, float),
            "ranges": ((count, len(UsualRange._fields)), float),
            "knots": ((count, _KNOTS), float),
            "closed": ((inputs,), bool),
            "ranks": ((count, 2, _KNOTS), np.float32),
            "tallies": (arrays["tallied"].shape, float),
            "others": ((inputs,), float),
            "gaps": ((inputs,), float),
            "means": ((count,), float),
            "n_pools": ((inputs,), np.int64),
            "pools": ((arrays["n_pools"].sum(),), float),
            "novel": ((inputs,), float),
            "effects": ((max(1, inputs),), float),
            "group_size": ((), float),
            "group_column": ((arrays["group_column"].size,), np.uint8),
        }
        for name, layout in layouts.items():
            array = arrays[name]
            fits = (array.shape, array.dtype) == layout and not np.isinf(array).any()
            fits = fits and (name == "means" or not np.isnan(array).any())
            if name in (*RangeShares._fields, "pools", "novel"):
                fits = fits and bool(((array >= 0) & (array <= 1)).all())
            if name in ("effects", "group_size"):
                fits = fits and bool((array >= 1).all())
            require(bool(fits), f"the profile's {name}")
        low, high = arrays["ranges"].T[:2]
        require(bool(arrays["n_rows"] > 0 and (low <= high).all()), "the profile's ranges")
        is_number = _are_numbers(recipe)
        categories = [column.type == "category" for column in recipe.inputs]
        require(
            bool(is_number[arrays["measured"]].all() and (arrays["closed"] <= categories).all())
            and not is_number[arrays["tallied"]].any(),
            "the profile's types",
        )
        untallied = _untallied(recipe, arrays["tallied"])
        is_pooled = (np.minimum(1, untallied) <= arrays["n_pools"]) & (
            arrays["n_pools"] <= untallied
        )
        require(bool(is_pooled.all()), "the profile's pools")
        own: dict[str, Any] = {
            n: each if (each := arrays[n]).ndim else each.item() for n in _STORED
        }
        column = arrays["group_column"].tobytes().decode()
        profile = cls(
            width=recipe.width,
            shares=RangeShares(*(arrays[name] for name in RangeShares._fields)),
            grouping=Grouping(arrays["effects"], arrays["group_size"].item(), column),
            **own,
        )
        return profile._rounded(recipe) if is_exact else profile


_STORED = [
    each.name for each in fields(Profile) if each.name not in ("width", "shares", "grouping")
]


def fewest_tallied(n_rows: int) -> float:
    """The rows that a category or a term needs for a share of its own."""
    return max(_FEW, n_rows / 100)


def as_features(recipe: Recipe, measured: Ints, numbers: Floats) -> Floats:
    """(measured, any): numbers as they are sent, through their columns' transforms."""
    features = numbers.copy()
    for at, k in enumerate(recipe.inputs_of(measured).tolist() if recipe.inputs else ()):
        if (column := recipe.inputs[k]).type == "number" and column.transform:
            least = column.least if column.transform == "log" else -np.inf
            features[at] = column.transformed(np.maximum(numbers[at], least))
    return features


def _grouping_arrays(grouping: Grouping) -> Arrays:
    return {
        "effects": grouping.effects,
        "group_size": np.asarray(grouping.size),
        "group_column": np.frombuffer(grouping.column.encode(), np.uint8),
    }


def _untallied(recipe: Recipe, tallied: Ints) -> Ints:
    """How many of each input's categories are."""
    counts = np.diff(recipe.starts) - np.diff(tallied.searchsorted(recipe.starts))
    return np.asarray(counts * [each.type == "category" for each in recipe.inputs], np.int64)


def _missing_from_second_release(recipe: Recipe, arrays: Arrays) -> Arrays:
    """A column's rare categories are one pool, and each of them may have been seen once."""
    untallied, others = _untallied(recipe, arrays["tallied"]), arrays["others"]
    means = np.full(recipe.width, np.nan)
    for column, start in zip(recipe.inputs, recipe.starts, strict=False):
        if column.is_scaled:
            means[start : start + column.width] = column.usual()
    return _grouping_arrays(Grouping.none(len(recipe.inputs))) | {
        "means": means[arrays["measured"]],
        "n_pools": np.minimum(1, untallied),
        "pools": others[untallied > 0],
        "novel": np.minimum(others, untallied / arrays["n_rows"].clip(1)) * ~arrays["closed"],
    }


def _are_numbers(recipe: Recipe) -> Flags:
    if recipe.sparse:
        return np.ones(recipe.width, bool)
    return np.concatenate([~each.is_indicator & (not each.has_terms) for each in recipe.inputs])


def _are_near_vectors(X: Rows, model: Model) -> bool:
    """Where the bias alone gives most rows their answer, they need no vector nearby."""
    if not model.has_reach:
        return False
    count = np.clip(_PROBING_WORK / model.work_per_row, 30, 2000)
    X = X[:: 1 + int(X.shape[0] / count)]
    with np.errstate(all="ignore"):
        remote = model.at_bias(model.predict(X).scores)
    return len(remote) <= round(_FALSE_ALARMS * int(X.shape[0]))


def _commonest(counts: Ints, fewest: float, most: int) -> Ints:
    common = np.flatnonzero(counts >= fewest)
    return np.sort(common[np.argsort(-counts[common], kind="stable")[:most]])


def _measure(sample: Sample, measured: Ints) -> tuple[Floats, Floats]:
    """The ranges and the knots."""
    recipe, count = sample.recipe, len(measured)
    ranges, knots = np.empty((count, len(UsualRange._fields))), np.empty((count, _KNOTS))
    places = np.linspace(0, sample.n_rows - 1, _KNOTS).round().astype(int)
    with np.errstate(all="ignore"):
        for at, values in enumerate(sample.sorted_values(measured)):
            fill, has_origin, is_cycle = 0.0, True, False
            if recipe.inputs:
                column = recipe.inputs[k := int(recipe.inputs_of(measured[at]))]
                has_origin = column.type != "date"
                is_cycle = column.type == "date" and column.transform is not None
                if column.type == "vector":
                    fill = column.mean[measured[at] - recipe.starts[k]]
                elif column.type == "number" or column.type == "date":
                    fill = column.fill
            usual = usual_range(values, fill, _FALSE_ALARMS / 2 / count, has_origin)
            # A sparse row has no gaps: a feature that it leaves out is 0, usual or not.
            ranges[at] = usual._replace(fill=values[len(values) // 2]) if recipe.sparse else usual
            if is_cycle:  # any place in a cycle is in range, as is a trend that is held level
                ranges[at] = UsualRange(-2, 2)
            if recipe.inputs and column.type == "text":  # a score, which no user has sent
                ranges[at] = UsualRange(-1e30, 1e30)
            knots[at] = values[places]
    return np.nan_to_num(ranges), knots
