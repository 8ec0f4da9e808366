"""From a graph's inputs to the scaled features, as the recipe and the scaler make them."""

import json
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from app.exchange.limitations import numbers_for_gaps
from app.exchange.onnx.graph import DOUBLE, ROWS, Graph
from app.exchange.schemas import NumberType
from app.preparation import Input, Recipe
from app.preparation.matching import UNSEEN
from app.tables.spelling import MISSING_MARKS
from solver.scaling import Scaler

MATRIX = "X"


def is_all_numbers(recipe: Recipe) -> bool:
    return all(column.type == "number" for column in recipe.inputs)


def features(graph: Graph, recipe: Recipe, scaler: Scaler, number_type: NumberType) -> str:
    """(row, feature)"""
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(number_type))
    # A mark arrives rounded to the input's type.
    marks = np.array(numbers_for_gaps(recipe), number_type).tolist()
    if is_all_numbers(recipe):
        given = graph.input(MATRIX, kind, [ROWS, recipe.width], "NaN is a gap.")
        fills = np.array([column.fill for column in recipe.inputs] or 0, float)
        X = _filled(graph, given, fills, marks)
    else:
        X = graph(
            "Concat", *(_column(graph, c, recipe, kind, marks) for c in recipe.inputs), axis=1
        )
    return graph("Div", graph("Sub", X, scaler.shift), scaler.scale) if len(scaler.scale) else X


def _column(graph: Graph, column: Input, recipe: Recipe, kind: int, marks: list[float]) -> str:
    if column.type == "category":
        given = graph.input(column.name, TensorProto.STRING, [ROWS, 1], "An empty string is a gap.")
        places = _places(column, recipe)
        place = graph(
            "LabelEncoder",
            given,
            domain="ai.onnx.ml",
            keys_strings=list(places),
            values_int64s=list(places.values()),
            default_int64=UNSEEN,
        )
        return graph("Cast", graph("Equal", place, np.arange(column.width)), to=DOUBLE)
    about = "NaN is a gap."
    if column.type == "date":  # float32 would round today's dates to three minutes
        kind, marks, about = DOUBLE, [], f"Days since 1970-01-01 00:00 UTC. {about}"
    given = graph.input(column.name, kind, [ROWS, 1], about)
    return _filled(graph, given, np.array(column.fill, float), marks)


def _filled(graph: Graph, given: str, fills: Any, marks: list[float]) -> str:
    numbers = graph("Cast", given, to=DOUBLE)
    gaps = graph("IsNaN", numbers)
    for mark in marks:
        gaps = graph("Or", gaps, graph("Equal", numbers, mark))
    return graph("Where", gaps, fills, numbers)


def _places(column: Input, recipe: Recipe) -> dict[str, int]:
    """Each spelling's place among the categories. Numbers and booleans are spelled as in JSON
    or in Python, and a mark for a gap stands for the fill unless it is a category itself."""
    find = column.vocabulary.find
    marks = ["", *recipe.missing, *sorted(MISSING_MARKS if recipe.usual_missing else ())]
    fill = UNSEEN if column.fill is None else find(column.fill)
    places = {mark: find(mark) if find(mark) >= 0 else fill for mark in marks}
    for place, category in enumerate(column.categories):
        if not isinstance(category, str):
            places |= dict.fromkeys((json.dumps(category), str(category)), place)
        if type(category) in (int, float) and category == int(category):
            places |= dict.fromkeys((f"{int(category)}", f"{int(category)}.0"), place)
    return places | {c: place for place, c in enumerate(column.categories) if isinstance(c, str)}
