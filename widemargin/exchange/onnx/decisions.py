"""From the boundaries' scores to the answer, by the rules of `solver.model` and `.multiclass`."""

from typing import Any, NamedTuple

import numpy as np
from onnx import TensorProto, helper
from scipy import sparse

from solver import Model
from solver.multiclass import pairs
from widemargin.exchange.limitations import cannot_hold
from widemargin.exchange.onnx.graph import DOUBLE, ROWS, Graph
from widemargin.features.targets import NOVELTY_LABELS
from widemargin.schemas import Label
from widemargin.tables.names import listing


class Output(NamedTuple):
    value: str
    kind: int = DOUBLE
    shape: tuple[Any, ...] = (ROWS,)


def outputs(
    graph: Graph, pair_scores: str, model: Model, classes: list[Label]
) -> dict[str, Output]:
    if model.multiclass == "ovr":
        scores = Output(pair_scores, shape=(ROWS, model.classes))
    elif model.classes > 2:
        votes, by_class = _class_scores(graph, pair_scores, model.classes)
        scores = Output(by_class, shape=(ROWS, model.classes))
    else:
        scores = Output(graph("Squeeze", pair_scores, [1]))
    if model.task == "regression":
        value = graph("Add", graph("Mul", scores.value, model.target_scale), model.target_shift)
        value = graph("Exp", value) if model.target_log else value
        value = value if model.floor is None else graph("Max", value, model.floor)
        return {"prediction": Output(value)}

    more = {"scores": scores}
    if model.sigmoids is not None:
        chances = _probabilities(graph, pair_scores, model.sigmoids, model)
        more["probabilities"] = Output(chances, shape=(ROWS, model.classes))
    if model.by_probabilities:
        winner = graph("ArgMax", chances, axis=1, keepdims=0)
    elif model.classes <= 2:
        winner = graph("Cast", graph("Greater", scores.value, model.cut), to=TensorProto.INT64)
    elif model.tie_order is None:
        winner = graph("ArgMax", scores.value, axis=1, keepdims=0)
    else:
        order = model.tie_order.astype(np.int64)
        first = graph("ArgMax", graph("Gather", votes, order, axis=1), axis=1, keepdims=0)
        winner = graph("Gather", order, first)
    labels = _labels(classes or NOVELTY_LABELS)
    kind = helper.np_dtype_to_tensor_dtype(labels.dtype)
    return {"prediction": Output(graph("Gather", labels, winner), kind), **more}


def _labels(classes: list[Label]) -> Any:
    kinds = set(map(type, classes))
    if kinds in ({str}, {bool}):
        return np.array(classes, object if str in kinds else bool)
    if kinds == {int} and all(-(2**63) <= int(label) < 2**63 for label in classes):
        return np.array(classes, np.int64)
    if kinds <= {int, float} and all(float(label) == label for label in classes):
        return np.array(classes, float)
    raise cannot_hold("An ONNX graph", f"no one type of tensor has the labels {listing(classes)}")


def _class_scores(graph: Graph, pair_scores: str, classes: int) -> tuple[str, str]:
    """The votes, and those with their tie-breaking fraction, each (row, class)."""
    negative, positive = pairs(classes)
    each = sparse.eye_array(classes, format="csr")
    signs = each[positive] - each[negative]
    won = graph("Cast", graph("Greater", pair_scores, 0.0), to=DOUBLE)
    votes = graph("Gemm", won, signs, np.arange(classes - 1.0, -1, -1))
    sums = graph("Gemm", pair_scores, signs)
    fraction = graph("Div", sums, graph("Mul", graph("Add", graph("Abs", sums), 1.0), 3.0))
    return votes, graph("Add", votes, fraction)


def _probabilities(graph: Graph, pair_scores: str, sigmoids: Any, model: Model) -> str:
    logits = graph("Add", graph("Mul", pair_scores, sigmoids[:, 0]), sigmoids[:, 1])
    if model.softmax:
        return graph("Softmax", logits, axis=1)
    chance, classes = graph("Sigmoid", logits), model.classes
    if model.multiclass == "ovr":
        chance = graph("Max", chance, 1e-300)
        return graph("Div", chance, graph("ReduceSum", chance, [1]))
    if classes == 2:
        return graph("Concat", graph("Sub", 1.0, chance), chance, axis=1)
    chance = graph("Clip", chance, 1e-7, 1 - 1e-7)

    # r[i, j] = P(i | i or j): the chance below the diagonal, and the rest of it above.
    negative, positive = pairs(classes)
    boundary = np.zeros((classes, classes), np.int64)
    boundary[negative, positive] = boundary[positive, negative] = range(len(negative))
    below = np.tri(classes, k=-1)
    spread = graph("Gather", chance, boundary, axis=1)
    r = graph("Add", graph("Mul", spread, below - below.T), below.T)
    crossed = graph("Mul", r, graph("Transpose", r, perm=[0, 2, 1]))
    diagonal = graph("Mul", graph("ReduceSumSquare", r, axes=[1]), np.eye(classes))
    Q = graph("Add", graph("Sub", 1.0, crossed), diagonal)
    p = graph("Max", _solve_for_ones(graph, Q, classes), 0.0)
    return graph("Div", p, graph("ReduceSum", p, [1]))


def _solve_for_ones(graph: Graph, Q: str, size: int) -> str:
    """Q p = 1 by Gauss-Jordan elimination. Q is positive definite, so it needs no pivoting."""

    def eliminate(body: Graph, M: str, place: str, unit: str) -> str:
        row, column = body("Gather", M, place, axis=1), body("Gather", M, place, axis=2)
        row = body("Div", row, body("Gather", row, place, axis=2))
        return body("Sub", M, body("Mul", body("Sub", column, unit), row))

    augmented = graph("Pad", Q, [0, 0, 0, 0, 0, 1], 1.0)
    steps = np.arange(size)[:, None], np.eye(size)[:, :, None]
    solved = graph.fold(eliminate, augmented, *steps, kinds=[TensorProto.INT64, DOUBLE])
    return graph("Gather", solved, size, axis=2)
