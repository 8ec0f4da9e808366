"""Builds a graph one operator at a time."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np
from onnx import GraphProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper
from scipy import sparse

from widemargin.exchange.limitations import cannot_hold

DOUBLE = TensorProto.DOUBLE
ROWS = "rows"

# A file may have 2 GiB, but making one takes about four times its size in memory.
MOST_BYTES = 512 << 20


class Graph:
    """A value is its name. Any other operand is a number or an array, and becomes a constant."""

    def __init__(self, names: Iterator[str]) -> None:
        self._names = names
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._inputs: list[ValueInfoProto] = []
        self._outputs: list[ValueInfoProto] = []
        self._bytes = 0

    @classmethod
    def avoiding(cls, taken: set[str]) -> "Graph":
        return cls(name for name in map("t{}".format, count()) if name not in taken)

    def __call__(self, operator: str, *operands: Any, **attributes: Any) -> str:
        inputs = [each if isinstance(each, str) else self._constant(each) for each in operands]
        output = next(self._names)
        self._nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def input(self, name: str, kind: int, shape: Sequence[Any] | None, about: str = "") -> str:
        self._inputs.append(helper.make_tensor_value_info(name, kind, shape, about))
        return name

    def output(self, name: str, value: str, kind: int, shape: Sequence[Any] | None) -> None:
        self._nodes.append(helper.make_node("Identity", [value], [name]))
        self._outputs.append(helper.make_tensor_value_info(name, kind, shape))

    def fold(self, step: Callable[..., str], state: str, *sequences: Any, kinds: list[int]) -> str:
        """state = step(graph, state, *items), along the first axis of the sequences."""
        body = Graph(self._names)
        arguments = [body.input(next(self._names), kind, None) for kind in (DOUBLE, *kinds)]
        body.output(next(self._names), step(body, *arguments), DOUBLE, None)
        proto = body.finish(next(self._names))
        return self("Scan", state, *sequences, body=proto, num_scan_inputs=len(sequences))

    def dense(self, values: Any) -> Any:
        """The values as an array, if the file has room for them."""
        size = self._bytes + 8 * math.prod(np.shape(values))
        if size > MOST_BYTES:
            reason = f"as dense matrices it takes more than {MOST_BYTES >> 20} MiB"
            raise cannot_hold("An ONNX graph", reason, "Export it as `native`.")
        return values.toarray() if sparse.issparse(values) else np.asarray(values)

    def finish(self, name: str) -> GraphProto:
        return helper.make_graph(self._nodes, name, self._inputs, self._outputs, self._constants)

    def _constant(self, values: Any) -> str:
        array = self.dense(values)
        self._bytes += array.nbytes
        self._constants.append(numpy_helper.from_array(array, next(self._names)))
        return self._constants[-1].name
