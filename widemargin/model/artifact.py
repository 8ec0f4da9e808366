"""A model with all that it needs, and the file that holds it, in the database and in exports.

    magic (10 bytes) | format version (2, little-endian) | SHA-256 of the rest (32) | safetensors

The tensors are the solver's arrays, the profile of the training rows, the held-out misses, and
JSON. For inspection there may also be the support vectors' rows as a stored table, with their
numbers and embeddings, the held-out predictions and the fingerprints. One reader serves versions
1 to 3.
"""

import hashlib
import io
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError
from safetensors.numpy import load
from scipy import sparse

from solver import Model
from solver.arrays import Ints, Rows
from solver.cells.model import CellModel
from solver.results import POSITIONS, Boundaries, Boundary, Support
from solver.storage import Arrays, from_parts, require, to_parts
from widemargin.errors import InvalidInput
from widemargin.features import Recipe
from widemargin.features.encoders.text import distinct_texts
from widemargin.features.profile import Profile
from widemargin.features.targets import ANOMALOUS
from widemargin.model.schemas import MOST_LISTED_FEATURES, Holds, ModelFacts
from widemargin.quality.conformal import Misses
from widemargin.quality.metrics import Focus
from widemargin.quality.outcomes import Outcomes
from widemargin.quality.seen import Seen
from widemargin.schemas import Label
from widemargin.tables import Table, load_table, write_table
from widemargin.tables.names import unnamed
from widemargin.tables.storage import tensors_header

MAGIC = b"WIDEMARGIN"
FORMAT_VERSION = 3

_FAULTS = (SafetensorError, ValueError, TypeError, IndexError, OverflowError, AttributeError)


@dataclass(frozen=True)
class Evidence:
    """What only training knows. `rows` are the dataset's row numbers of the model's vectors."""

    rows: Ints
    boundaries: Boundaries
    support: Support


@dataclass(frozen=True)
class HeldOut:
    """`labels` names the outcomes' class numbers, those that only a holdout has included."""

    outcomes: Outcomes
    labels: list[Label]


@dataclass(frozen=True, eq=False)
class Artifact:
    """`stored_rows` are the model's vectors as they were uploaded, in the same order. An export
    leaves them out unless asked, and a linear model then has weights and no vectors at all.

    A model of the first release has no `profile`, nor has one from LIBSVM.
    """

    facts: ModelFacts
    recipe: Recipe
    model: Model
    stored_rows: Table | None
    evidence: Evidence | None
    held_out: HeldOut | None = None
    profile: Profile | None = None
    seen: Seen | None = None
    misses: Misses | None = None

    @property
    def has_rows(self) -> bool:
        return self.stored_rows is not None

    @property
    def vectors(self) -> Table:
        """The stored rows, for what cannot do without them."""
        if self.stored_rows is None:
            raise InvalidInput(
                "no-rows",
                "This needs training rows, and the model was exported without them. Export the "
                'original with `rows=true` and import that. /explain with `"by": "columns"` needs '
                "no rows.",
            )
        return self.stored_rows

    def with_holds(self) -> "Artifact":
        found = {"holds": _holds(self), "inspectable": self.has_rows}
        return replace(self, facts=self.facts.model_copy(update=found))

    @property
    def focus(self) -> Focus:
        facts = self.facts
        costs = facts.threshold.request.cost if facts.threshold else None
        if facts.task == "novelty":
            return Focus(ANOMALOUS, costs)
        if facts.classes and facts.positive is not None:
            return Focus(facts.classes.index(facts.positive), costs)
        return Focus(1 if self.model.classes == 2 else None)


def _holds(artifact: Artifact) -> Holds:
    """An encoded vector is as good as its row. A precomputed kernel's is only a place."""
    table, recipe, model = artifact.stored_rows, artifact.recipe, artifact.model
    count = model.vectors.shape[0]
    if not count or (table is None and model.kernel.name == "precomputed"):
        return Holds(rows=0, columns=[])
    names: list[str] | None = None
    if table is not None and table.sparse is None:
        names = [name for name in table.cells if name != recipe.target]
    elif table is not None:
        if len(filled := np.unique(table.sparse.indices)) <= MOST_LISTED_FEATURES:
            names = [*map(unnamed, filled.tolist())]
    elif recipe.n_columns <= MOST_LISTED_FEATURES:
        names = [column.name for column in recipe.columns]
    return Holds(rows=count, columns=None if len(names or ()) > MOST_LISTED_FEATURES else names)


class _Manifest(BaseModel):
    facts: ModelFacts
    recipe: Recipe
    model: dict[str, Any]
    boundaries: list[Boundary] | None = None  # version 1; now tensors, as there may be a million
    held_out_labels: list[Label] | None = None


def to_bytes(artifact: Artifact) -> bytes:
    solved = artifact.model
    if artifact.has_rows and artifact.profile and _derives_vectors(solved, FORMAT_VERSION):
        solved = replace(solved, vectors=sparse.csr_array(solved.vectors.shape))
    model, arrays = to_parts(solved)
    evidence, held_out = artifact.evidence, artifact.held_out
    manifest = _Manifest(
        facts=artifact.facts,
        recipe=artifact.recipe,
        model=model,
        held_out_labels=held_out.labels if held_out else None,
    )
    tensors = {f"model.{name}": array for name, array in arrays.items()}
    tensors["manifest"] = np.frombuffer(manifest.model_dump_json().encode(), np.uint8)
    if artifact.has_rows:
        write_table(artifact.vectors, table := io.BytesIO())
        tensors["vectors"] = np.frombuffer(table.getbuffer(), np.uint8)
        if encoder := artifact.recipe.encoder:
            tensors["embedded"] = encoder.embed(
                distinct_texts(artifact.vectors, artifact.facts.text or ())
            )
    if evidence:
        tensors["rows"] = _narrowed(evidence.rows)
        tensors |= {
            f"boundaries.{name}": array for name, array in evidence.boundaries.to_arrays().items()
        }
        implied = _implied_support(solved)
        tensors |= {
            f"support.{name}": array.astype(np.int8) if name == "position" else _narrowed(array)
            for name, array in vars(evidence.support).items()
            if not np.array_equal(array, implied.get(name, -1))
        }
    if held_out:
        tensors |= {f"held_out.{name}": array for name, array in held_out.outcomes.arrays().items()}
    if profile := artifact.profile:
        tensors |= {f"profile.{name}": array for name, array in profile.arrays().items()}
    if artifact.seen:
        tensors |= {f"seen.{name}": array for name, array in artifact.seen.arrays().items()}
    if artifact.misses:
        tensors |= {f"misses.{name}": array for name, array in vars(artifact.misses).items()}
    return _sealed(tensors)


def _sealed(tensors: Arrays) -> bytes:
    """In one copy, where the library's writer would hold two."""
    arrays = dict(sorted(tensors.items(), key=lambda each: (-each[1].itemsize, each[0])))
    start = tensors_header({name: (array.dtype, array.shape) for name, array in arrays.items()})
    pieces = [array.ravel().view(np.uint8).data for array in arrays.values()]
    digest = hashlib.sha256(start)
    for piece in pieces:
        digest.update(piece)
    return b"".join([MAGIC, FORMAT_VERSION.to_bytes(2, "little"), digest.digest(), start, *pieces])


def _derives_vectors(model: Model, version: int) -> bool:
    """Whether a model with rows and a profile has its vectors encoded anew when it is read.

    A linear model's answers come from its weights, so they cannot change with an encoder's code,
    and a text's vector takes forty times its room. Version 2 did this for the other kernels too.
    """
    return model.kernel.name == "linear" or (version < 3 and model.kernel.name != "precomputed")


def _implied_support(model: Model) -> Arrays:
    """What the coefficients tell of the support vectors. Where that is so, it is not stored."""
    matrix = model.coefficients
    return {
        "boundary": np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr)),
        "vector": matrix.indices,
        "alpha": matrix.data if model.task == "regression" else np.abs(matrix.data),
    }


def _narrowed(array: NDArray[Any]) -> NDArray[Any]:
    fits = array.dtype.kind == "i" and array.max(initial=0) < 2**31
    return array.astype(np.int32) if fits else array


def from_bytes(content: bytes) -> Artifact:
    version, digest, body = int.from_bytes(content[10:12], "little"), content[12:44], content[44:]
    if not content.startswith(MAGIC) or hashlib.sha256(body).digest() != digest:
        raise damaged("its checksum does not match")
    if not 1 <= version <= FORMAT_VERSION:
        raise InvalidInput(
            "newer-format",
            f"The model file has format version {version}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade widemargin.",
        )
    try:
        return _assemble(load(body), version).with_holds()
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"]))
        raise damaged(f"{place[:200] or 'its manifest'} cannot be right") from error
    except KeyError as error:
        raise damaged(f"{error} is missing or unknown") from error
    except _FAULTS as error:
        raise damaged(str(error).partition("\n")[0][:200]) from error


def damaged(reason: str) -> InvalidInput:
    return InvalidInput("damaged-model", f"The model file is damaged: {reason}. Export it again.")


def _assemble(tensors: Arrays, version: int) -> Artifact:
    manifest = _Manifest.model_validate_json(tensors["manifest"].tobytes())
    model, facts = from_parts(manifest.model, _under("model.", tensors)), manifest.facts
    vectors = load_table(tensors["vectors"].tobytes()) if "vectors" in tensors else None
    texts = (each for each in manifest.recipe.inputs if each.type == "text")
    require(all(each.encoder == facts.text_model for each in texts), "the text model")
    require(manifest.recipe.width == model.width, "the columns")
    require(facts.task == model.task and len(facts.classes or ()) == model.classes, "the classes")
    require(len(set(facts.classes or ())) == model.classes, "the labels")
    require(facts.n_features == model.width, "the number of features")
    require(facts.params.kernel == model.kernel.name, "the kernel")
    cells = model.partition.count if isinstance(model, CellModel) else None
    require(
        facts.cells == cells and bool(facts.text) == manifest.recipe.has_text, "the description"
    )
    count = model.vectors.shape[0]
    if vectors is None:
        expected = 0 if model.kernel.name == "linear" else facts.n_support
        require(count == expected and "rows" not in tensors, "the number of support vectors")
    else:
        require(vectors.n_rows == facts.n_support == count, "the number of support vectors")
    if encoder := manifest.recipe.encoder:
        manifest.recipe = manifest.recipe.with_encoder(encoder)
        if vectors is not None:
            require(tensors["embedded"].shape[1:] == (encoder.width,), "the embedded texts")
            encoder.remember(distinct_texts(vectors, facts.text or ()), tensors["embedded"])
    stored = _under("profile.", tensors)
    if vectors is not None and count and stored and _derives_vectors(model, version):
        model = replace(model, vectors=_derived(vectors, manifest.recipe, model))
    evidence = None
    if "rows" in tensors:
        boundaries = (
            Boundaries.of(manifest.boundaries)
            if manifest.boundaries
            else Boundaries.from_arrays(_under("boundaries.", tensors))
        )
        support = Support(**(_implied_support(model) | _under("support.", tensors)))
        evidence = Evidence(tensors["rows"], boundaries, support)
        _check(evidence, model)
    require(
        facts.positive is None or facts.positive in (facts.classes or [facts.positive]),
        "the positive class",
    )
    require((facts.threshold is None) == (model.threshold is None), "the threshold")
    held_out = None
    if (labels := manifest.held_out_labels) is not None:
        classes = 2 if model.task == "novelty" else model.classes
        held_out = HeldOut(Outcomes.from_arrays(classes, _under("held_out.", tensors)), labels)
        most = max(held_out.outcomes.truth.max() + 1, classes) if classes else 0
        require(most <= len(labels), "the held-out labels")
    profile = Profile.from_arrays(manifest.recipe, stored) if stored else None
    seen = Seen.from_arrays(stored) if (stored := _under("seen.", tensors)) else None
    require(not facts.abstain or (model.sigmoids is not None and bool(profile)), "`abstain`")
    misses = Misses.from_arrays(stored, model) if (stored := _under("misses.", tensors)) else None
    if held_out and version < 3:
        misses = Misses.of(held_out.outcomes, model)
    parts = vectors, evidence, held_out, profile, seen, misses
    return Artifact(facts, manifest.recipe, model, *parts)


@np.errstate(all="ignore")
def _derived(rows: Table, recipe: Recipe, model: Model) -> Rows:
    try:
        X = model.scaler.apply(recipe.apply(rows)[0])
    except InvalidInput as error:
        raise ValueError("the support vectors' rows cannot be read") from error
    is_finite = np.isfinite(X.data if sparse.issparse(X) else X).all()
    require(X.shape == model.vectors.shape and bool(is_finite), "the support vectors' rows")
    return X


def _under(prefix: str, tensors: Arrays) -> Arrays:
    return {name.removeprefix(prefix): a for name, a in tensors.items() if name.startswith(prefix)}


def _check(evidence: Evidence, model: Model) -> None:
    support, count, boundaries = evidence.support, model.vectors.shape[0], len(model.biases)
    require(evidence.rows.shape == (count,) and evidence.rows.dtype.kind == "i", "the row numbers")
    require(len(evidence.boundaries) == boundaries, "the boundaries")
    sizes = {"boundary": boundaries, "vector": count, "position": len(POSITIONS)}
    for name, array in vars(support).items():
        require(array.shape == (model.coefficients.nnz,), f"the length of {name}")
        if name in sizes:
            inside = array.dtype.kind == "i" and ((array >= 0) & (array < sizes[name])).all()
            require(bool(inside), f"a support vector's {name}")
        else:
            require(array.dtype == float and bool(np.isfinite(array).all()), f"the {name}")
