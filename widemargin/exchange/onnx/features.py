"""From a graph's inputs to the scaled features, as the recipe and the scaler make them."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from solver.distance.curves import Curves
from solver.scaling import Scaler
from widemargin.exchange.limitations import cannot_hold
from widemargin.exchange.onnx.graph import DOUBLE, ROWS, Graph
from widemargin.exchange.schemas import NumberType
from widemargin.features import Encoder, Recipe
from widemargin.features.encoders.category import Category
from widemargin.features.encoders.date import Date
from widemargin.features.encoders.number import Number
from widemargin.features.encoders.vector import Vector
from widemargin.features.vocabulary import UNSEEN
from widemargin.tables.names import show
from widemargin.tables.notation import Notation

MATRIX = "X"

_GAP = "NaN is a gap."


@dataclass(frozen=True)
class _Inputs:
    graph: Graph
    notation: Notation
    number_type: NumberType

    def numbers(self, name: str, width: int, fills: Any, marked: bool = True) -> tuple[str, str]:
        """With their gaps filled, and where those were."""
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(self.number_type))
        # A mark arrives rounded to the input's type.
        marks = np.array(self.notation.numeric_marks * marked, self.number_type).tolist()
        graph = self.graph
        numbers = graph("Cast", graph.input(name, kind, [ROWS, width], _GAP), to=DOUBLE)
        gaps = graph("IsNaN", numbers)
        for mark in marks:
            gaps = graph("Or", gaps, graph("Equal", numbers, mark))
        return graph("Where", gaps, np.array(fills, float), numbers), gaps


def is_all_numbers(recipe: Recipe) -> bool:
    return all(column.type == "number" for column in recipe.inputs)


def features(graph: Graph, recipe: Recipe, scaler: Scaler, number_type: NumberType) -> str:
    """(row, feature)"""
    for column in (column for column in recipe.inputs if column.type not in _RULES):
        raise cannot_hold(
            "An ONNX graph", f"it has no operators for the {column.type} in {show(column.name)}"
        )
    inputs = _Inputs(graph, recipe.expected.notation, number_type)
    if is_all_numbers(recipe):
        numbers = [column for column in recipe.inputs if isinstance(column, Number)]
        X, gaps = inputs.numbers(MATRIX, recipe.n_columns, [each.fill for each in numbers] or 0)
        if not all(column.is_plain for column in numbers):
            blocks = [
                _of_number(graph, column, *(graph("Gather", x, [j], axis=1) for x in (X, gaps)))
                for j, column in enumerate(numbers)
            ]
            X = graph("Concat", *blocks, axis=1)
    else:
        X = graph(
            "Concat", *(_RULES[column.type](inputs, column) for column in recipe.inputs), axis=1
        )
    X = _along(graph, X, scaler.curves) if scaler.curves else X
    return graph("Div", graph("Sub", X, scaler.shift), scaler.scale) if len(scaler.scale) else X


def _along(graph: Graph, X: str, curves: Curves) -> str:
    """Each curve as its first height and a sum of ramps, of which all features take one a turn."""
    sizes = np.diff(curves.starts)
    lows, highs, slopes = np.zeros((3, max(1, sizes.max() - 1), len(sizes)))
    firsts = np.zeros(len(sizes))
    for j in np.flatnonzero(sizes).tolist():
        (knots, heights), count = curves.of(j), sizes[j] - 1
        lows[:count, j], highs[:count, j], firsts[j] = knots[:-1], knots[1:], heights[0]
        slopes[:count, j] = np.diff(heights) / np.diff(knots)
    total = graph("Add", graph("Mul", X, (sizes == 0).astype(float)), firsts)
    for low, high, slope in zip(lows, highs, slopes, strict=True):
        ramp = graph("Sub", graph("Min", graph("Max", X, low), high), low)
        total = graph("Add", total, graph("Mul", ramp, slope))
    return total


def _number(inputs: _Inputs, column: Number) -> str:
    return _of_number(inputs.graph, column, *inputs.numbers(column.name, 1, column.fill))


def _of_number(graph: Graph, column: Number, x: str, gaps: str) -> str:
    return _beside_gaps(graph, column, _transformed(graph, x, column), gaps)


def _beside_gaps(graph: Graph, column: Encoder, block: str, gaps: str) -> str:
    if not column.marks_gaps:
        return block
    return graph("Concat", block, graph("Cast", gaps, to=DOUBLE), axis=1)


def _transformed(graph: Graph, x: str, column: Number) -> str:
    if column.transform == "log" and column.least:
        return graph("Log", graph("Where", graph("Greater", x, 0.0), x, column.least))
    if column.transform == "log":
        return graph("Log", graph("Add", graph("Max", x, 0.0), 1.0))
    if column.transform == "quantile":  # the first rank, and of each step the part that x is past
        knots, ranks = np.array(column.knots), np.array(column.ranks)
        past = graph(
            "Clip", graph("Div", graph("Sub", x, knots), np.diff(knots, append=np.inf)), 0.0, 1.0
        )
        return graph("Gemm", past, np.diff(ranks, append=ranks[-1])[:, None], ranks[:1])
    return x


def _category(inputs: _Inputs, column: Category) -> str:
    graph, places = inputs.graph, _places(column, inputs.notation)
    given = graph.input(column.name, TensorProto.STRING, [ROWS, 1], "An empty string is a gap.")
    place = graph(
        "LabelEncoder",
        given,
        domain="ai.onnx.ml",
        keys_strings=list(places),
        values_int64s=list(places.values()),
        default_int64=UNSEEN,
    )
    return graph("Cast", graph("Equal", place, np.arange(column.width)), to=DOUBLE)


def _date(inputs: _Inputs, column: Date) -> str:
    graph = inputs.graph  # always float64, since float32 would round today's dates to three minutes
    days = graph.input(column.name, DOUBLE, [ROWS, 1], f"Days since 1970-01-01 00:00 UTC. {_GAP}")
    gaps, parts = graph("IsNaN", days), []
    if column.transform and column.cycles:
        parts.append(graph("Sin", graph("Add", graph("Mul", days, column.rates), column.phases)))
    if column.transform == "calendar":
        first, last = column.span
        trend = graph("Div", graph("Sub", days, (first + last) / 2), (last - first) / 2)
        parts.append(graph("Clip", trend, -1.0, 1.0))
    block, fill = (graph("Concat", *parts, axis=1), 0.0) if parts else (days, column.fill)
    return _beside_gaps(graph, column, graph("Where", gaps, fill, block), gaps)


def _vector(inputs: _Inputs, column: Vector) -> str:
    return inputs.numbers(column.name, column.width, column.mean, marked=False)[0]


_RULES: dict[str, Callable[[_Inputs, Any], str]] = {
    "number": _number,
    "category": _category,
    "date": _date,
    "vector": _vector,
}


def _places(column: Category, notation: Notation) -> dict[str, int]:
    """Each spelling's place among the categories. Numbers and booleans are spelled as in JSON
    or in Python, and a mark for a gap stands for one unless it is a category itself."""
    find, fill = column.vocabulary.find, column.gap_place
    places = {mark: find(mark) if find(mark) >= 0 else fill for mark in sorted(notation.marks)}
    for place, category in enumerate(column.categories):
        if not isinstance(category, str):
            places |= dict.fromkeys((json.dumps(category), str(category)), place)
        if type(category) in (int, float) and category == int(category):
            places |= dict.fromkeys((f"{int(category)}", f"{int(category)}.0"), place)
    return places | {c: place for place, c in enumerate(column.categories) if isinstance(c, str)}
