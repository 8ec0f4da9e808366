"""What a model remembers of its training rows, to tell when other rows are unlike them."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from app.features.recipe import Recipe
from app.features.sample import Sample
from app.features.usual_range import UsualRange, usual_range
from solver.arrays import Flags, Floats, Ints, Rows, dense
from solver.model import Model
from solver.storage import Arrays, require

_FALSE_ALARMS = 0.002  # the share of ordinary rows that each kind of check may flag
_KNOTS = 33
_MOST_MEASURED = 4096
_MOST_TALLIED = 256  # of each column
_WIDE = 30  # numbers, among which some that were nearly always 0 are bound to turn up
_FEW = 10  # rows
_PROBING_WORK = 5e8  # multiply-adds


class Shares(NamedTuple):
    """Of some rows. Only `ranks` is there for LIBSVM's features, which have no inputs.

    ranks    (measured, 2, knot): below each knot, and not above it.
    tallies  (tallied,): with that category or term.
    others   (input,): with none of the column's tallied ones.
    gaps     (input,)
    """

    ranks: Floats
    tallies: Floats
    others: Floats
    gaps: Floats

    @classmethod
    def of(cls, sample: Sample, measured: Ints, knots: Floats, tallied: Ints) -> Self:
        ranks = np.empty((len(measured), 2, _KNOTS), np.float32)
        for at, values in enumerate(sample.sorted_values(measured)):
            ranks[at] = values.searchsorted(knots[at]), values.searchsorted(knots[at], "right")
        has = sparse.csc_array(sample.X[:, tallied] != 0)
        edges = has.indptr[tallied.searchsorted(sample.recipe.starts)]
        covered = [len(np.unique(rows)) for rows in np.split(has.indices, edges)[1:-1]]
        count = sample.n_rows
        return cls(
            ranks / count, np.diff(has.indptr) / count, 1 - np.array(covered) / count, sample.gaps
        )


@dataclass(frozen=True, eq=False)
class Profile:
    """Made from a sample of `n_rows`. Features are the recipe's, listed in rising order.

    central, centre  The features that are not 0 in the `typical` row, and their values.
    measured         The features of numbers, dates and vectors.
    ranges           (measured, field of `UsualRange`), of a number as it is before any transform.
    knots            (measured, knot): quantiles, likewise.
    tallied          The features of common categories and terms.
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
    tallied: Ints
    closed: Flags
    near_vectors: bool
    shares: Shares

    @cached_property
    def typical(self) -> Floats:
        """An unscaled row of medians and commonest categories, with no text."""
        row = np.zeros(self.width)
        row[self.central] = self.centre
        return row

    @classmethod
    def of(cls, sample: Sample, model: Model) -> Self:
        recipe, count, used = sample.recipe, sample.n_rows, sample.rows_with_feature
        is_number = _are_numbers(recipe)
        central = np.flatnonzero(is_number & (2 * used >= count))
        typical = np.zeros(recipe.width)
        typical[central] = np.median(dense(sample.X[:, central]), axis=0)

        tallied, closed = [np.arange(0)], np.zeros(len(recipe.inputs), bool)
        for k, (column, start) in enumerate(zip(recipe.inputs, recipe.starts, strict=False)):
            own = used[start : start + column.width]
            if column.type in ("category", "text"):
                tallied.append(start + _commonest(own, max(_FEW, count / 100), _MOST_TALLIED))
            if column.type == "category" and column.fill is not None:
                typical[start + column.categories.index(column.fill)] = 1
                # New categories come about as often as those that were seen once (Good, Turing).
                closed[k] = np.count_nonzero(own == 1) <= _FALSE_ALARMS * count

        fewest = min(_FEW, count / 2) if np.count_nonzero(is_number) > _WIDE else 0
        measured = _commonest(np.where(is_number, used, -1), fewest, _MOST_MEASURED)
        ranges, knots = _measure(sample, measured)
        central, common = np.flatnonzero(typical), np.concatenate(tallied)
        return cls(
            width=recipe.width,
            n_rows=count,
            central=central,
            centre=typical[central],
            measured=measured,
            ranges=ranges,
            knots=knots,
            tallied=common,
            closed=closed,
            near_vectors=_are_near_vectors(sample.X, model),
            shares=Shares.of(sample, measured, knots, common),
        )

    def arrays(self) -> Arrays:
        own = {name: np.asarray(getattr(self, name)) for name in _STORED}
        return own | self.shares._asdict()

    @classmethod
    def from_arrays(cls, recipe: Recipe, arrays: Arrays) -> Self:
        count, inputs = len(arrays["measured"]), len(recipe.inputs)
        for name in ("central", "measured", "tallied"):
            listed = arrays[name]
            rising = listed.ndim == 1 and (np.diff([-1, *listed, recipe.width]) > 0).all()
            require(listed.dtype == np.int64 and bool(rising), f"the profile's {name} features")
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
        }
        for name, layout in layouts.items():
            array = arrays[name]
            fits = (array.shape, array.dtype) == layout and np.isfinite(array).all()
            if name in Shares._fields:
                fits = fits and ((array >= 0) & (array <= 1)).all()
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
        own: dict[str, Any] = {
            n: each if (each := arrays[n]).ndim else each.item() for n in _STORED
        }
        return cls(
            width=recipe.width,
            shares=Shares(*(arrays[name] for name in Shares._fields)),
            **own,
        )


_STORED = [field.name for field in fields(Profile) if field.name not in ("width", "shares")]


def _are_numbers(recipe: Recipe) -> Flags:
    if recipe.sparse:
        return np.ones(recipe.width, bool)
    numbers = [column.type not in ("category", "text") for column in recipe.inputs]
    return np.repeat(numbers, np.diff(recipe.starts))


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
                is_cycle = not has_origin and column.width > 1
                if column.type == "vector":
                    fill = column.mean[measured[at] - recipe.starts[k]]
                elif column.type == "number" or column.type == "date":
                    fill = column.fill
            usual = usual_range(values, fill, _FALSE_ALARMS / 2 / count, has_origin)
            # A sparse row has no gaps: a feature that it leaves out is 0, usual or not.
            ranges[at] = usual._replace(fill=values[len(values) // 2]) if recipe.sparse else usual
            if is_cycle:  # any place in a cycle is in range
                ranges[at] = UsualRange(-2, 2)
            knots[at] = values[places]
    return np.nan_to_num(ranges), knots
