import shutil

import numpy as np
import pandas as pd
import pytest
from huggingface_hub import hf_hub_download

from tests.library import calls
from tests.library.calls import export, load, refusal, train
from tests.shared import ENCODER
from widemargin import read
from widemargin.features import pretrained
from widemargin.features.encoders import text as text_encoder

pytestmark = pytest.mark.filterwarnings("ignore::widemargin.WidemarginWarning")

TOPICS = {"pets": "dog cat hamster rabbit parrot", "food": "soup bread pasta salad rice"}
ROWS = pd.DataFrame(
    {"text": f"{opening} about the {word} today", "topic": topic}
    for topic, words in TOPICS.items()
    for word in words.split()
    for opening in ("I have a question", "Please tell me", "We are worried", "Nobody told us")
)
NEW = [{"text": "my puppy barks"}, {"text": "a delicious pizza"}]


@pytest.fixture
def embedded(monkeypatch):
    """The texts that reach the encoder."""
    pretrained.Pretrained.named(ENCODER)
    seen, embed = [], pretrained._Encoder.embed
    monkeypatch.setattr(
        pretrained._Encoder, "embed", lambda own, texts: seen.extend(texts) or embed(own, texts)
    )
    return seen


def test_each_text_is_embedded_once_and_new_words_are_understood(embedded):
    model = train(
        read(ROWS), target="topic", text=["text"], text_model=ENCODER, search={"C": [1, 3]}
    )
    copy = load(export(model, rows=True))
    assert sorted(embedded) == sorted(ROWS.text)
    assert copy.predict(NEW) == model.predict(NEW) == ["pets", "food"]
    (reason,) = copy.explain([{"text": "the cat"}]).items[0]["columns"]
    assert {each["term"] for each in reason["terms"]} == {"(meaning)", "the", "cat"}
    assert sum(each["value"] for each in reason["terms"]) == pytest.approx(reason["value"], abs=0.2)
    assert len(model.info["text_model"]["revision"]) == 40


def test_a_vector_depends_on_a_text_s_first_tokens_alone():
    encoder, long = pretrained.Pretrained.named(ENCODER), "word " * 300
    alone, (same, cut, longer, empty) = (
        encoder.embed(["a dog"]),
        encoder.embed(["a dog", long, long + "end", ""]),
    )
    np.testing.assert_allclose(alone[0], same, atol=1e-6)
    np.testing.assert_allclose(cut, longer, atol=1e-6)
    assert (np.linalg.norm(same), empty.any()) == (pytest.approx(1), False)


def test_a_folder_serves_until_it_changes_and_a_listed_copy_stands_in(tmp_path, monkeypatch):
    refusal(
        train,
        read(ROWS),
        target="topic",
        text=["text"],
        text_model=str(tmp_path),
        slug="text-model-unavailable",
    )
    for name in ("tokenizer.json", "onnx/model.onnx"):
        shutil.copy(hf_hub_download(ENCODER, name), tmp_path / name.removeprefix("onnx/"))
    file = export(train(read(ROWS), target="topic", text=["text"], text_model=str(tmp_path)))
    with (tmp_path / "tokenizer.json").open("a") as tokenizer:
        tokenizer.write(" ")
    monkeypatch.setattr(pretrained, "_OPEN", {})  # as in another process
    refusal(load(file).predict, NEW, slug="text-model-changed")
    monkeypatch.setenv("WIDEMARGIN_TEXT_MODELS", ENCODER)
    assert load(file).predict(NEW) == ["pets", "food"]


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr(pretrained, "find_spec", lambda _: None)
    job = {"target": "topic", "text": ["text"], "text_model": ENCODER}
    assert "widemargin[text]" in refusal(train, read(ROWS), **job)


def test_a_very_long_text_is_cut_with_a_warning_and_counted_in_pieces(monkeypatch):
    rows = {"X": [{"t": f"{w} is the word of day {at}"} for at, w in enumerate(["cat", "dog"] * 9)]}
    model = calls.train(rows | {"y": [0, 1] * 9}, text=["t"])
    head = "catcat" * (text_encoder.MOST_LETTERS // 6 + 1)
    sent = [{"t": head}, {"t": head + " dog" * 100_000}, *rows["X"]]
    reply = calls.predict(model, sent, "scores")
    assert reply["scores"][0] == reply["scores"][1]
    assert "long-text" in [each["code"] for each in reply["warnings"]]
    monkeypatch.setattr(text_encoder, "_TERMS_AT_ONCE", 5)
    assert calls.predict(model, sent, "scores")["scores"] == reply["scores"]
