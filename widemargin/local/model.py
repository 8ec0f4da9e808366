"""A model in this process, with the methods and results of the client's."""

import os
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from solver.threads import Team
from widemargin.batching import batches
from widemargin.common.answers import Answers, BadRows, BatchExtra, as_fields
from widemargin.common.frames import Records, UserFrame
from widemargin.common.notices import Json, warn
from widemargin.config import LibraryConfig
from widemargin.errors import InvalidInput
from widemargin.exchange import exporting, importing
from widemargin.exchange.schemas import ExportOptions, ImportOptions
from widemargin.insight import reasons
from widemargin.insight.importance import rank
from widemargin.insight.own_values import KeepingReader
from widemargin.local.datasets import Dataset, dataset_of, existing_file
from widemargin.local.frames import columns, user_frame
from widemargin.local.running import Run, solving, validated
from widemargin.model.artifact import Artifact, from_bytes, to_bytes
from widemargin.model.loaded import Loaded
from widemargin.prediction import drift, evaluation, to_label, writing
from widemargin.prediction.answer import predict
from widemargin.prediction.reading import Reader
from widemargin.prediction.schemas import (
    BatchOptions,
    EvaluateRequest,
    PredictOptions,
    ToLabelRequest,
)
from widemargin.prediction.unseen import TrainingRows
from widemargin.tables import Frame, Table

_EXPLAINED_AT_ONCE = 100  # rows


class Model(Answers):
    """`info` is its whole description. If it was trained here, `trials` lists its candidates.

    Answers are of the rows' own kind: pandas with the same index, polars, arrays, or else lists.
    """

    def __init__(
        self, artifact: Artifact, ref: str = "model", training_rows: Table | None = None
    ) -> None:
        super().__init__(artifact.facts.model_dump(mode="json"), ref)
        self.artifact, self.trials = artifact, list[Json]()
        self._loaded, self._training_rows = Loaded(ref, artifact), training_rows
        self._config = LibraryConfig.from_environment()
        self._team = Team.of(self._config.resources.threads)
        artifact.model.pack()

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (to_bytes(self.artifact), self.ref), {"trials": self.trials}

    def importance(self) -> dict[str, float]:
        """Each column's overall effect on the score, the largest first."""
        reasons.refuse_precomputed(self.artifact)
        ranking = rank(self.artifact, self._training_rows)
        warn(notice.model_dump() for notice in ranking.warnings)
        return dict(ranking.columns)

    def evaluate(self, data: Any, y: Any = None, **fields: Any) -> Json:
        """The metrics on rows that have targets and are new to the model, with `n_rows`, `n_seen`
        and `training_score`. `fields` are those of the service's /evaluate."""
        facts, most = self.artifact.facts, self._config.max_classes
        dataset = dataset_of(self._checked(data), y, target=facts.target, task=facts.task)
        named = {"target": None if y is None else dataset.target, "dataset": dataset.name}
        asked = validated(EvaluateRequest, as_fields(named | fields))
        table = evaluation.read_for(self._loaded, dataset.read_by, asked)
        with solving():
            answers = evaluation.answer_all(self._team, self._loaded, table, asked, most)
        found = evaluation.evaluate(answers, self._trained_on(dataset), table, asked, self.ref)
        reply = found.model_dump(mode="json", exclude_none=True)
        warn(reply["warnings"])
        return self._figures(reply)

    def drift(self, data: Any) -> list[Json]:
        """How far each column is from the training rows, the largest shift first."""
        table = dataset_of(self._checked(data)).read_by(self.artifact.recipe.expected, ())
        reply = drift.measure(self._loaded, table).model_dump(mode="json")
        warn(reply["warnings"])
        return list(reply["items"])

    def to_label(self, data: Any, n: int = 100) -> list[Json]:
        """The rows whose labels would teach most, each with its `row`, `prediction` and `x`."""
        dataset = dataset_of(self._checked(data))
        asked = validated(ToLabelRequest, {"dataset": dataset.name, "n": n})
        table = dataset.read_by(self.artifact.recipe.expected, self.classes)
        with solving():
            found = to_label.choose(
                self._team, self._loaded, table, self._trained_on(dataset), asked.n
            )
        reply = found.model_dump(mode="json")
        warn(reply["warnings"])
        return list(reply["items"])

    def batch(
        self,
        data: Any,
        *,
        keep: Sequence[Any] = (),
        include: Sequence[BatchExtra] = (),
        coverage: float = 0.9,
        bad_rows: BadRows = "refuse",
        progress: bool | None = None,
    ) -> Dataset:
        """A row of output for each row, in order, beside the columns to `keep`."""
        fields = as_fields(
            {"keep": keep, "include": include, "coverage": coverage, "bad_rows": bad_rows}
        )
        asked, dataset = validated(BatchOptions, fields), dataset_of(self._checked(data))
        with Run(progress) as run:
            job = batches.BatchJob(
                self._loaded, asked, self._config, run.parts, dataset.file, dataset.stored
            )
            output = batches.predict_all(partial(run.map, job), run.track)
        warn(notice.model_dump() for notice in output.warnings)
        return Dataset(output)

    def save(self, path: str | os.PathLike[str], *, rows: bool = False) -> None:
        """The native file, which `load` and the service read."""
        self.export(path, rows=rows)

    def export(
        self, path: str | os.PathLike[str], format: str = "native", *, rows: bool = False
    ) -> None:
        """Save what prediction needs. `rows` adds the training rows that inspection needs."""
        options = validated(ExportOptions, {"format": format, "rows": rows})
        Path(path).expanduser().write_bytes(exporting.export(self._loaded, options).content)

    def _trained_on(self, dataset: Dataset) -> TrainingRows:
        origin = self.artifact.facts.origin
        hashes = [each.sha256 for each in origin.datasets] if origin else []
        return TrainingRows(self.artifact, overlaps=dataset.sha256 in hashes)

    def _checked(self, data: Any) -> Any:
        """A LIBSVM file may leave out its last columns, but a sparse matrix states its width."""
        rows = data.data if isinstance(data, Dataset) else data
        width = (expected := self.artifact.recipe.expected).n_features or len(expected.used)
        if sparse.issparse(rows) and rows.shape[-1] < width:
            detail = f"The matrix has {rows.shape[-1]:,} columns, but the model takes {width:,}."
            raise InvalidInput("wrong-width", f"{detail} Encode the rows as in training.")
        return data

    def _send(self, action: str, rows: Any, params: Json) -> tuple[UserFrame, list[Json]]:
        asked = validated(PredictOptions, {k: v for k, v in params.items() if k != "by"})
        dataset = dataset_of(rows) if isinstance(rows, str | os.PathLike | Dataset) else None
        path, rows = dataset and dataset.path, self._checked(dataset.data if dataset else rows)
        given = {} if path else {"usual_missing": False}  # a frame has its own way to show a gap
        given |= dataset.options.model_dump(exclude_defaults=True) if dataset else {}
        kind = KeepingReader if action == "explain" else Reader
        reader = kind(self.artifact.recipe, self._config.limits, asked.model_copy(update=given))
        if action == "explain":
            reasons.refuse_precomputed(self.artifact)
        frame: UserFrame = Records([]) if path else user_frame(rows)
        if path:
            keep = reader.recipe.expected.used if action == "explain" else ()
            sent = reader.recipe.expected.parse(path, reader.source(), keep)
        elif len(frame):
            sent = columns(frame, self._names_to_send(frame), reader.source())
        else:
            return frame, []
        with solving():
            if action == "explain":
                replies = [*self._explained(reader, sent, _EXPLAINED_AT_ONCE)]
            else:
                answer = predict(
                    self._loaded, reader.frame(sent), self._team, by_class=asked.by_class
                )
                reply = writing.as_json(answer, asked).items()
                replies = [{k: v.tolist() if isinstance(v, np.ndarray) else v for k, v in reply}]
        warn(notice for reply in replies for notice in reply["warnings"])
        return frame, replies

    def _explained(self, reader: Reader, sent: Frame, size: int) -> Iterator[Json]:
        for start in range(0, sent.n_rows, size):
            piece = sent.some(np.arange(start, min(start + size, sent.n_rows)))
            try:
                yield reasons.explain(self._team, self._loaded, reader.frame(piece), None)
            except InvalidInput as refusal:
                if refusal.slug != "too-much-work" or piece.n_rows == 1:
                    raise
                yield from self._explained(reader, piece, piece.n_rows // 2)


def load(
    path: str | os.PathLike[str], ranges: str | os.PathLike[str] | None = None, **options: Any
) -> Model:
    """A native file, or a LIBSVM model with its svm-scale `ranges` and the options of an import."""
    path, asked = existing_file(path), validated(ImportOptions, options)
    scaling, config = existing_file(ranges) if ranges else None, LibraryConfig.from_environment()
    return Model(importing.read_upload(path, scaling, asked, config)[0], path.stem)


def _unpickled(content: bytes, ref: str) -> Model:
    return Model(from_bytes(content), ref)
