"""A model with all that it needs, and the file that holds it, in the database and in exports.

    magic (10 bytes) | format version (2, little-endian) | SHA-256 of the rest (32) | safetensors

The tensors are the solver's arrays, the support vectors' rows as a stored table, and JSON.
"""

import hashlib
import io
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError
from safetensors.numpy import load, save

from app.errors import InvalidInput
from app.models.schemas import ModelFacts
from app.preparation import Recipe
from app.tables import Table, load_table, write_table
from solver import Model
from solver.arrays import Ints
from solver.results import POSITIONS, Boundary, Support
from solver.storage import Arrays, from_parts, require, to_parts

MAGIC = b"WIDEMARGIN"
FORMAT_VERSION = 1

_FAULTS = (SafetensorError, ValueError, TypeError, IndexError, OverflowError, AttributeError)


@dataclass(frozen=True)
class Evidence:
    """What only training knows. `rows` are the dataset's row numbers of the model's vectors."""

    rows: Ints
    boundaries: list[Boundary]
    support: Support


@dataclass(frozen=True, eq=False)
class Artifact:
    """`vectors` holds the model's vectors as they were uploaded, in the same order."""

    facts: ModelFacts
    recipe: Recipe
    model: Model
    vectors: Table
    evidence: Evidence | None


class _Manifest(BaseModel):
    facts: ModelFacts
    recipe: Recipe
    model: dict[str, Any]
    boundaries: list[Boundary] | None


def to_bytes(artifact: Artifact) -> bytes:
    model, arrays = to_parts(artifact.model)
    evidence = artifact.evidence
    manifest = _Manifest(
        facts=artifact.facts,
        recipe=artifact.recipe,
        model=model,
        boundaries=evidence.boundaries if evidence else None,
    )
    table = io.BytesIO()
    write_table(artifact.vectors, table)
    tensors = {f"model.{name}": array for name, array in arrays.items()}
    tensors["manifest"] = np.frombuffer(manifest.model_dump_json().encode(), np.uint8)
    tensors["vectors"] = np.frombuffer(table.getbuffer(), np.uint8)
    if evidence:
        tensors["rows"] = evidence.rows
        tensors |= {f"support.{name}": array for name, array in vars(evidence.support).items()}
    body = save(tensors)
    return MAGIC + FORMAT_VERSION.to_bytes(2, "little") + hashlib.sha256(body).digest() + body


def from_bytes(content: bytes) -> Artifact:
    version, digest, body = int.from_bytes(content[10:12], "little"), content[12:44], content[44:]
    if not content.startswith(MAGIC) or hashlib.sha256(body).digest() != digest:
        raise damaged("its checksum does not match")
    if version != FORMAT_VERSION:
        raise InvalidInput(
            "newer-format",
            f"The model file has format version {version}, and this release reads version "
            f"{FORMAT_VERSION}. Upgrade widemargin.",
        )
    try:
        return _assemble(load(body))
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"]))
        raise damaged(f"{place[:200] or 'its manifest'} cannot be right") from error
    except KeyError as error:
        raise damaged(f"{error} is missing or unknown") from error
    except _FAULTS as error:
        raise damaged(str(error).partition("\n")[0][:200]) from error


def damaged(reason: str) -> InvalidInput:
    return InvalidInput("damaged-model", f"The model file is damaged: {reason}. Export it again.")


def _assemble(tensors: Arrays) -> Artifact:
    manifest = _Manifest.model_validate_json(tensors["manifest"].tobytes())
    own = {name[6:]: array for name, array in tensors.items() if name.startswith("model.")}
    model, facts = from_parts(manifest.model, own), manifest.facts
    vectors = load_table(tensors["vectors"].tobytes())
    require(manifest.recipe.width == model.width, "the columns")
    require(facts.task == model.task and len(facts.classes or ()) == model.classes, "the classes")
    require(len(set(facts.classes or ())) == model.classes, "the labels")
    require(facts.n_features == model.width, "the number of features")
    require(facts.params.kernel == model.kernel.name, "the kernel")
    count = model.vectors.shape[0]
    require(vectors.n_rows == facts.n_support == count, "the number of support vectors")
    evidence = None
    if manifest.boundaries is not None:
        support = Support(*(tensors[f"support.{field.name}"] for field in fields(Support)))
        evidence = Evidence(tensors["rows"], manifest.boundaries, support)
        _check(evidence, model)
    return Artifact(facts, manifest.recipe, model, vectors, evidence)


def _check(evidence: Evidence, model: Model) -> None:
    support, count, boundaries = evidence.support, model.vectors.shape[0], len(model.biases)
    require(evidence.rows.shape == (count,) and evidence.rows.dtype == np.int64, "the row numbers")
    require(len(evidence.boundaries) == boundaries, "the boundaries")
    sizes = {"boundary": boundaries, "vector": count, "position": len(POSITIONS)}
    for name, array in vars(support).items():
        require(array.shape == (model.coefficients.nnz,), f"the length of {name}")
        if name in sizes:
            inside = array.dtype == np.int64 and ((array >= 0) & (array < sizes[name])).all()
            require(bool(inside), f"a support vector's {name}")
        else:
            require(array.dtype == float and bool(np.isfinite(array).all()), f"the {name}")
