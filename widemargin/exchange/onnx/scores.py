"""From scaled features to each boundary's score.

Products are Gemm, never MatMul, into which onnxruntime would fold a nearby factor as a float32.
"""

import numpy as np

from solver import Kernel, Model
from solver.arrays import Floats
from widemargin.exchange.onnx.graph import DOUBLE, Graph

# Past this gamma ‖z‖², the sum ‖x‖² + ‖z‖² - 2 x·z loses five digits of the exponent.
_CANCELS = 1e5


def pair_scores(graph: Graph, X: str, model: Model) -> str:
    """(row, boundary)"""
    if model.weights is not None:
        return graph("Gemm", X, model.weights, model.biases, transB=1)
    if not model.vectors.shape[0]:
        nothing = np.broadcast_to(0.0, (model.width, len(model.biases)))
        return graph("Gemm", X, nothing, model.biases)
    K = _kernel_values(graph, X, graph.dense(model.vectors), model.kernel)
    return graph("Gemm", K, model.coefficients, model.biases, transB=1)


def _kernel_values(graph: Graph, X: str, Z: Floats, kernel: Kernel) -> str:
    """(row, vector)"""
    gamma = kernel.gamma or 0.0
    if kernel.name in ("poly", "sigmoid"):
        argument = graph("Gemm", X, gamma * Z, np.array([kernel.coef0]), transB=1)
        if kernel.name == "sigmoid":
            return _tanh(graph, argument)
        return graph("Pow", argument, float(kernel.degree))
    centre = Z.mean(axis=0)
    lengths = gamma * np.square(Z - centre).sum(axis=1)
    if kernel.name == "laplacian" or lengths.max() > _CANCELS:
        distances = _distances(graph, X, Z, squared=kernel.name == "rbf")
        return graph("Exp", graph("Mul", distances, -gamma))
    X = graph("Sub", X, centre)
    own = graph("Mul", graph("ReduceSumSquare", X, axes=[1]), gamma)
    shared = graph("Gemm", X, 2 * gamma * (Z - centre), -lengths, transB=1)
    return graph("Exp", graph("Sub", shared, own))


def _tanh(graph: Graph, x: str) -> str:
    """1 - 2 / (exp(2x) + 1).

    Before 1.18, onnxruntime fuses Gemm and Tanh into an operator that it cannot run in float64.
    """
    growth = graph("Exp", graph("Add", x, x))
    return graph("Sub", 1.0, graph("Div", 2.0, graph("Add", growth, 1.0)))


def _distances(graph: Graph, X: str, Z: Floats, squared: bool) -> str:
    """Summed a feature at a time, so that no (row, vector, feature) array is ever made."""

    def add(body: Graph, total: str, x: str, z: str) -> str:
        gap = body("Sub", x, z)
        return body("Add", total, body("Mul", gap, gap) if squared else body("Abs", gap))

    columns = graph("Unsqueeze", graph("Transpose", X), [2])
    shape = graph("Concat", graph("Shape", X, end=1), [len(Z)], axis=0)
    return graph.fold(add, graph("Expand", 0.0, shape), columns, Z.T, kinds=[DOUBLE, DOUBLE])
