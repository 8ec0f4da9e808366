"""A whole model as an ONNX file."""

import json
from importlib.metadata import version

from onnx import helper

from widemargin.caller import reserve
from widemargin.exchange.limitations import cannot_hold
from widemargin.exchange.onnx.decisions import outputs
from widemargin.exchange.onnx.features import features, is_all_numbers
from widemargin.exchange.onnx.graph import MOST_BYTES, Graph
from widemargin.exchange.onnx.scores import pair_scores
from widemargin.exchange.schemas import NumberType
from widemargin.model.artifact import Artifact

# Old enough for the runtimes that people have.
_OPSETS = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 2)]
_IR_VERSION = 8
_MOST_FEATURES = 1_000_000
_COPIES = 6  # of its matrices, while the file is made


def to_onnx(artifact: Artifact, name: str, number_type: NumberType) -> bytes:
    recipe, model, facts = artifact.recipe, artifact.model, artifact.facts
    if model.width > _MOST_FEATURES:
        reason = f"each row of its input would be {model.width:,} numbers, past {_MOST_FEATURES:,}"
        raise cannot_hold("An ONNX graph", reason, "Export it as `native` or `libsvm`.")
    vectors, boundaries = (
        0 if model.weights is not None else model.vectors.shape[0],
        len(model.biases),
    )
    values = (model.width + boundaries) * vectors or model.width * boundaries
    reserve(_COPIES * min(8 * values, MOST_BYTES))
    taken = set() if is_all_numbers(recipe) else {column.name for column in recipe.inputs}
    graph = Graph.avoiding(taken)
    scores = pair_scores(graph, features(graph, recipe, model.scaler, number_type), model)
    for output, described in outputs(graph, scores, model, facts.classes or []).items():
        while output in taken:
            output += "_"
        graph.output(output, *described)
    file = helper.make_model(
        graph.finish(name),
        opset_imports=_OPSETS,
        ir_version=_IR_VERSION,
        producer_name="widemargin",
        producer_version=version("widemargin"),
    )
    about = {"columns": facts.columns, "classes": facts.classes}
    helper.set_model_props(file, {key: json.dumps(value) for key, value in about.items() if value})
    return bytes(file.SerializeToString())
