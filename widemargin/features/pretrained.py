"""A pretrained text encoder: a tokenizer and an ONNX graph, from a model hub or a folder.

A text's vector is the mean over its first tokens, at unit length.
"""

import hashlib
import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from solver.arrays import Reals
from widemargin.caller import stop_if_gone
from widemargin.config import LibraryConfig
from widemargin.errors import InvalidInput

MOST_TOKENS = 256

_MOST_LETTERS = 30 * MOST_TOKENS  # no tokenizer gets fewer tokens from so many
_TOKENS_AT_ONCE = 1024
_TOKENIZER, _GRAPHS = "tokenizer.json", ("onnx/model.onnx", "model.onnx")
_OPEN: dict[tuple[str, str | None], "_Encoder"] = {}
_OPENING = threading.Lock()


class Pretrained(BaseModel):
    """The encoder that a model was trained with. It works with no other."""

    model_config = ConfigDict(frozen=True)

    name: str = Field(description="On the Hugging Face hub, or a folder.")
    revision: str | None = Field(description="The hub's commit.")
    sha256: str = Field(description="Of the tokenizer's file and the graph's, end to end.")
    width: int = Field(gt=0, le=100_000)

    @classmethod
    def named(cls, name: str, revision: str | None = None) -> Self:
        """Downloads it, if it must."""
        own = _opened(name, revision)
        return cls(name=name, revision=own.revision, sha256=own.sha256, width=own.width)

    @cached_property
    def known(self) -> dict[str, Reals]:
        """Texts that need not be embedded again."""
        return {}

    def embed(self, texts: Sequence[str]) -> Reals:
        """(text, width). An empty one is all zeros."""
        new = [text for text in dict.fromkeys(texts) if text and text not in self.known]
        found = dict(zip(new, self._encoder().embed(new), strict=True)) if new else {}
        vectors = np.zeros((len(texts), self.width), np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            vector[:] = found[text] if text in found else self.known.get(text, 0)
        return vectors

    def remember(self, texts: Iterable[str], vectors: Reals) -> None:
        self.known.update(zip(texts, vectors, strict=True))

    def _encoder(self) -> "_Encoder":
        found = _opened(self.name, self.revision)
        if (found.sha256, found.width) != (self.sha256, self.width):
            detail = (
                f"The text model {self.name!r} has changed: its checksum is {found.sha256[:12]}, "
                f"and this model was trained with {self.sha256[:12]}. Restore it, or train again."
            )
            raise InvalidInput("text-model-changed", detail)
        return found


class _Encoder:
    def __init__(self, name: str, revision: str | None) -> None:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        tokenizer, graph, self.revision = _files(name, revision)
        digest, options = hashlib.sha256(tokenizer.read_bytes()), onnxruntime.SessionOptions()
        with graph.open("rb") as file:
            self.sha256 = hashlib.file_digest(file, lambda: digest).hexdigest()
        settings = Tokenizer.from_file(tokenizer)
        settings.padding, settings.truncation = None, Truncation(max_length=MOST_TOKENS)
        self._tokenizer = settings.compile()
        options.intra_op_num_threads = LibraryConfig.from_environment().resources.threads
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self.width = len(self.embed(["a"])[0])

    def embed(self, texts: list[str]) -> list[Reals]:
        """Texts of one length go together, so that none is padded."""
        tokens = [self._tokenizer.encode(text[:_MOST_LETTERS]).ids or [0] for text in texts]
        by_length, found = defaultdict[int, list[int]](list), dict[int, Reals]()
        for at, ids in enumerate(tokens):
            by_length[len(ids)].append(at)
        for length, places in by_length.items():
            for first in range(0, len(places), size := _TOKENS_AT_ONCE // length):
                stop_if_gone()
                some = places[first : first + size]
                found |= zip(some, self._pooled([tokens[at] for at in some]), strict=True)
        return [found[at] for at in range(len(texts))]

    def _pooled(self, tokens: list[list[int]]) -> Reals:
        ids = np.array(tokens, np.int64)
        given = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        inputs = {each.name: given[each.name] for each in self._session.get_inputs()}
        vectors = self._session.run(None, inputs)[0]
        vectors = vectors.mean(axis=1) if vectors.ndim == 3 else vectors
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        return np.asarray(vectors / lengths.clip(1e-12), np.float32)


def _opened(name: str, revision: str | None) -> _Encoder:
    if not all(map(find_spec, ("onnxruntime", "tokenizers", "huggingface_hub"))):
        detail = "text_model: this needs `pip install 'widemargin[text]'`."
        raise InvalidInput("text-model-unavailable", detail)
    with _OPENING:
        if (key := (name, revision)) not in _OPEN:
            try:
                found = _Encoder(name, revision)
            except Exception as error:  # onnxruntime and tokenizers raise the bare class
                cause = str(error).strip().partition("\n")[0]
                detail = (
                    f"text_model: {name!r} could not be loaded. It must be a folder or a hub's "
                    f"model, with {_TOKENIZER} and {_GRAPHS[0]}. {cause}"
                )
                raise InvalidInput("text-model-unavailable", detail) from error
            _OPEN[key] = _OPEN.setdefault((name, found.revision), found)
        return _OPEN[key]


def _files(name: str, revision: str | None) -> tuple[Path, Path, str | None]:
    """The tokenizer, the graph and the hub's commit."""
    from huggingface_hub import hf_hub_download

    if (folder := Path(name).expanduser()).is_dir():
        graph = next((each for each in _GRAPHS if (folder / each).exists()), _GRAPHS[0])
        return folder / _TOKENIZER, folder / graph, None
    tokenizer = Path(hf_hub_download(name, _TOKENIZER, revision=revision))
    commit = tokenizer.parent.name
    return tokenizer, Path(hf_hub_download(name, _GRAPHS[0], revision=commit)), commit
