"""From a graph's inputs to the scaled features, as the recipe and the scaler make them."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from app.exchange.limitations import cannot_hold
from app.exchange.onnx.graph import DOUBLE, ROWS, Graph
from app.exchange.schemas import NumberType
from app.features import Recipe
from app.features.encoders.category import Category
from app.features.encoders.date import PHASES, RATES, Date
from app.features.encoders.number import Number
from app.features.encoders.vector import Vector
from app.features.vocabulary import UNSEEN
from app.tables.names import show
from app.tables.notation import Notation
from solver.scaling import Scaler

MATRIX = "X"

_GAP = "NaN is a gap."


@dataclass(frozen=True)
class _Inputs:
    graph: Graph
    notation: Notation
    number_type: NumberType

    def numbers(self, name: str, width: int, fills: Any, marked: bool = True) -> str:
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(self.number_type))
        # A mark arrives rounded to the input's type.
        marks = np.array(self.notation.numeric_marks * marked, self.number_type).tolist()
        given = self.graph.input(name, kind, [ROWS, width], _GAP)
        return _filled(self.graph, given, np.array(fills, float), marks)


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
        X = inputs.numbers(MATRIX, recipe.width, [column.fill for column in numbers] or 0)
        if any(column.transform for column in numbers):
            own = (graph("Gather", X, [j], axis=1) for j in range(len(numbers)))
            X = graph(
                "Concat",
                *(_transformed(graph, *pair) for pair in zip(own, numbers, strict=True)),
                axis=1,
            )
    else:
        X = graph(
            "Concat", *(_RULES[column.type](inputs, column) for column in recipe.inputs), axis=1
        )
    return graph("Div", graph("Sub", X, scaler.shift), scaler.scale) if len(scaler.scale) else X


def _number(inputs: _Inputs, column: Number) -> str:
    return _transformed(inputs.graph, inputs.numbers(column.name, 1, column.fill), column)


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
    if column.transform:
        return _filled(
            graph, graph("Sin", graph("Add", graph("Mul", days, RATES), PHASES)), 0.0, []
        )
    return _filled(graph, days, column.fill, [])


def _vector(inputs: _Inputs, column: Vector) -> str:
    return inputs.numbers(column.name, column.width, column.mean, marked=False)


_RULES: dict[str, Callable[[_Inputs, Any], str]] = {
    "number": _number,
    "category": _category,
    "date": _date,
    "vector": _vector,
}


def _filled(graph: Graph, given: str, fills: Any, marks: list[float]) -> str:
    numbers = graph("Cast", given, to=DOUBLE)
    gaps = graph("IsNaN", numbers)
    for mark in marks:
        gaps = graph("Or", gaps, graph("Equal", numbers, mark))
    return graph("Where", gaps, fills, numbers)


def _places(column: Category, notation: Notation) -> dict[str, int]:
    """Each spelling's place among the categories. Numbers and booleans are spelled as in JSON
    or in Python, and a mark for a gap stands for the fill unless it is a category itself."""
    find = column.vocabulary.find
    fill = UNSEEN if column.fill is None else find(column.fill)
    places = {mark: find(mark) if find(mark) >= 0 else fill for mark in sorted(notation.marks)}
    for place, category in enumerate(column.categories):
        if not isinstance(category, str):
            places |= dict.fromkeys((json.dumps(category), str(category)), place)
        if type(category) in (int, float) and category == int(category):
            places |= dict.fromkeys((f"{int(category)}", f"{int(category)}.0"), place)
    return places | {c: place for place, c in enumerate(column.categories) if isinstance(c, str)}
