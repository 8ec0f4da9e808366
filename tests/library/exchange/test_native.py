import hashlib
import json
import random

import numpy as np
import pytest
from safetensors.numpy import load, save

from tests.library.exchange.travel import ONE_DATABASE, as_libsvm, blobs, bring, export, send
from tests.service import problem

HEAD = 44


def test_a_native_file_moves_a_model_exactly(api):
    dataset = api.upload("tables/penguins.csv")["id"]
    model = api.train(dataset, target="species", params={"probability": True})
    content = export(api, model, "native", rows=True)
    copy = bring(api, content)
    assert export(api, copy, "native", rows=True) == content
    own = dict.fromkeys(("name", "created_at"))
    assert api.read(copy) | own == api.read(model) | own
    rows = api.read(f"/v1/datasets/{dataset}/rows")["items"]
    api.ok("DELETE", f"/v1/datasets/{dataset}")  # or the original would show its unused columns
    for part in ("boundaries", "support-vectors", "inputs"):
        assert api.read(f"{copy}/{part}") == api.read(f"{model}/{part}")
    before, after = (api.predict(each, rows, "scores", "probabilities") for each in (model, copy))
    assert before | {"model": ""} == after | {"model": ""}


def test_an_import_is_the_next_version_at_once(api):
    first = api.train({"X": [[0], [1]], "y": ["a", "b"]})
    name = first.removesuffix("@1")
    assert api.predict(name, [[1]])["predictions"] == ["b"]
    other = export(api, api.train({"X": [[0], [1]], "y": ["c", "d"]}), "native")
    reply = api.post(f"{name}/versions", content=other)
    assert (reply.status_code, reply.headers["location"]) == (201, f"{name}@2")
    assert api.predict(name, [[1]])["predictions"] == ["d"]
    problem(api.post(f"{name}/versions", content=other[:-1]), 422, "damaged-model")
    assert api.read(f"{name}/versions")["total"] == 2


@pytest.fixture(scope="module")
def native(api):
    """Three classes with sparse vectors, scaling and probabilities."""
    dataset = api.upload(as_libsvm(*blobs("classification", 3, rows=20)))["id"]
    model = api.train(dataset, scaling="maxabs", params={"probability": True})
    return export(api, model, "native", rows=True)


def forged(content, changes):
    """With a valid checksum. A key is a tensor's name, or a path into the manifest."""
    tensors = load(content[HEAD:])
    manifest = json.loads(tensors["manifest"].tobytes())
    for key, value in changes.items():
        holder = tensors if isinstance(key, str) else manifest
        *path, last = [key] if isinstance(key, str) else key
        for step in path:
            holder = holder[step]
        holder[last] = value(holder[last]) if callable(value) else value
    tensors["manifest"] = np.frombuffer(json.dumps(manifest).encode(), np.uint8)
    body = save({name: np.array(each) for name, each in tensors.items() if each is not None})
    return content[:12] + hashlib.sha256(body).digest() + body


def with_vectors(indices, starts):
    """Stored as those of an imported model are."""
    parts = {"data": np.ones(len(indices)), "indices": indices, "indptr": starts}
    return {f"model.vectors.{name}": np.array(part) for name, part in parts.items()}


@ONE_DATABASE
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
def test_inconsistent_content_under_a_valid_checksum_is_refused(api, native, changes):
    problem(send(api, forged(native, changes)), 422, "damaged-model")


@ONE_DATABASE
def test_a_newer_format_and_options_for_libsvm_are_refused(api, native):
    bring(api, forged(native, with_vectors([2] * 20, range(21))))
    problem(send(api, native[:10] + b"\x63" + native[11:]), 422, "newer-format")
    problem(send(api, native, b"x\n-1 1\n1 0 1\n"), 422, "model-mismatch")
    problem(send(api, native, n_features=3), 422, "model-mismatch")


def paths(value, path=()):
    parts = dict(enumerate(value)) if isinstance(value, list) else value
    for key in parts if isinstance(parts, dict) else ():
        yield (*path, key)
        yield from paths(parts[key], (*path, key))


@ONE_DATABASE
def test_a_file_with_any_part_changed_is_refused_or_works(api, native):
    tensors, chance, accepted = load(native[HEAD:]), random.Random(0), 0
    fields = list(paths(json.loads(tensors.pop("manifest").tobytes())))
    values = [None, -1, 0, 2, 10**30, 1e308, float("inf"), "", "linear", "novelty", [], {}, True]
    edits = [None, np.flip, np.negative, np.zeros_like, np.float32, np.int8, np.atleast_2d, np.sum]
    edits += [lambda array: np.atleast_1d(array)[:-1], lambda array: np.atleast_1d(array)[:0]]
    for _ in range(200):
        keys, choices = chance.choice([(fields, values), (sorted(tensors), edits)])
        changes = {chance.choice(keys): chance.choice(choices)}
        reply = send(api, forged(native, changes))
        assert reply.status_code in (201, 422), (changes, reply.text)
        if model := reply.headers.get("location"):
            accepted += 1
            replies = [
                api.post(f"{model}/predict", json={"X": [[1, 2, 3]]}),
                api.get(f"{model}/{chance.choice(['boundaries', 'support-vectors'])}"),
                api.get(f"{model}/export?format={chance.choice(['libsvm', 'onnx'])}"),
            ]
            assert {each.status_code for each in replies} <= {200, 422}, changes
    assert 0 < accepted < 100
