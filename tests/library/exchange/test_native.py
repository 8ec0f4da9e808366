import hashlib
import json
import random
from contextlib import suppress

import numpy as np
import pytest
from safetensors import numpy as safetensors

from tests.library.calls import (
    boundaries_of,
    export,
    inputs_of,
    load,
    predict,
    read,
    refusal,
    train,
    vectors_of,
)
from tests.library.exchange.travel import as_libsvm, blobs
from widemargin import InvalidInput

HEAD = 44


def test_a_native_file_moves_a_model_exactly():
    dataset = read("tables/penguins.csv")
    model = train(dataset, target="species", params={"probability": True})
    content = export(model, rows=True)
    copy, rows = load(content), [*dataset.rows()]
    assert export(copy, rows=True) == content
    assert copy.info == model.info
    for part in (boundaries_of, vectors_of, inputs_of):
        assert part(copy) == part(model)
    before, after = (predict(each, rows, "scores", "probabilities") for each in (model, copy))
    assert before | {"model": ""} == after | {"model": ""}


@pytest.fixture(scope="module")
def native():
    """Three classes with sparse vectors, scaling and probabilities."""
    dataset = read(as_libsvm(*blobs("classification", 3, rows=20)))
    model = train(dataset, scaling="maxabs", params={"probability": True})
    return export(model, "native", rows=True)


def forged(content, changes):
    """With a valid checksum. A key is a tensor's name, or a path into the manifest."""
    tensors = safetensors.load(content[HEAD:])
    manifest = json.loads(tensors["manifest"].tobytes())
    for key, value in changes.items():
        holder = tensors if isinstance(key, str) else manifest
        *path, last = [key] if isinstance(key, str) else key
        for step in path:
            holder = holder[step]
        holder[last] = value(holder[last]) if callable(value) else value
    tensors["manifest"] = np.frombuffer(json.dumps(manifest).encode(), np.uint8)
    body = safetensors.save(
        {name: np.array(each) for name, each in tensors.items() if each is not None}
    )
    return content[:12] + hashlib.sha256(body).digest() + body


def with_vectors(indices, starts):
    """Stored as those of an imported model are."""
    parts = {"data": np.ones(len(indices)), "indices": indices, "indptr": starts}
    return {f"model.vectors.{name}": np.array(part) for name, part in parts.items()}


@pytest.mark.parametrize(
    "changes",
    [
        with_vectors([3] * 20, range(21)),
        with_vectors([-1] * 20, range(21)),
        with_vectors([0] * 40, range(0, 41, 2)),
        with_vectors([0] * 20, [*range(0, 20_000, 1000), 0]),
        {"model.coefficients.indptr": np.array([0, 10**8, 0, 0])},
        {"model.coefficients.indices": lambda indices: indices + 100},
        {"model.coefficients.data": lambda values: values * np.nan},
        {"model.biases": None},
        {"model.biases": lambda biases: biases.astype(np.float32)},
        {"model.scale": lambda scale: scale[:-1]},
        {"model.tie_order": np.array([0, 1, 3])},
        {"support.position": lambda positions: positions + 100},
        {"support.vector": np.arange(3)},
        {"model.scale": lambda scale: scale * 0 + 5e-324},
        {"vectors": None},
        {("model", "width"): 2},
        {("model", "classes"): 10**9},
        {("model", "kernel", "gamma"): 10**400},
        {("model", "kernel", "degree"): -1},
        {("facts", "classes"): [1, 1, 2]},
        {("facts", "classes"): [1, 2, 10**30]},
        {("facts", "classes"): [1, 2, float("nan")]},
        {("facts", "n_support"): 1},
        {("facts", "params", "kernel"): "linear"},
        {("recipe", "sparse", "n_features"): 4},
        {
            ("recipe",): {
                "names": [*"abc"],
                "inputs": [{"name": n, "type": "number"} for n in "abc"],
            }
        },
    ],
    ids=lambda changes: str(min(changes)),
)
def test_inconsistent_content_under_a_valid_checksum_is_refused(native, changes):
    refusal(load, forged(native, changes), slug="damaged-model")


def test_a_newer_format_and_options_for_libsvm_are_refused(native):
    load(forged(native, with_vectors([2] * 20, range(21))))
    refusal(load, native[:10] + b"\x63" + native[11:], slug="newer-format")
    refusal(load, native, b"x\n-1 1\n1 0 1\n", slug="model-mismatch")
    refusal(load, native, n_features=3, slug="model-mismatch")


def paths(value, path=()):
    parts = dict(enumerate(value)) if isinstance(value, list) else value
    for key in parts if isinstance(parts, dict) else ():
        yield (*path, key)
        yield from paths(parts[key], (*path, key))


def test_a_file_with_any_part_changed_is_refused_or_works(native):
    tensors, chance, accepted = safetensors.load(native[HEAD:]), random.Random(0), 0
    fields = list(paths(json.loads(tensors.pop("manifest").tobytes())))
    values = [None, -1, 0, 2, 10**30, 1e308, float("inf"), "", "linear", "novelty", [], {}, True]
    edits = [None, np.flip, np.negative, np.zeros_like, np.float32, np.int8, np.atleast_2d, np.sum]
    edits += [lambda array: np.atleast_1d(array)[:-1], lambda array: np.atleast_1d(array)[:0]]
    for _ in range(200):
        keys, choices = chance.choice([(fields, values), (sorted(tensors), edits)])
        changes = {chance.choice(keys): chance.choice(choices)}
        try:
            model = load(forged(native, changes))
        except InvalidInput:
            continue
        accepted += 1
        with suppress(InvalidInput):
            predict(model, [[1, 2, 3]])
        with suppress(InvalidInput):
            chance.choice([boundaries_of, vectors_of])(model)
        with suppress(InvalidInput):
            export(model, chance.choice(["libsvm", "onnx"]))
    assert 0 < accepted < 100
