import pickle
import random
import re
import zipfile
from contextlib import suppress

import pytest

from tests.library.calls import export, load, predict, refusal, vectors_of
from tests.library.exchange.travel import RANGES, TWO_POINTS, blobs, libsvm_train, zipped
from widemargin.errors import InvalidInput, TooLarge


@pytest.mark.parametrize(
    ("old", "new", "line", "complaint"),
    [
        (b"c_svc", b"svc", 1, "none of c_svc"),
        (b"gamma 0.5\n", b"", 8, "no `gamma`"),
        (b"gamma 0.5", b"gamma 0,5", 3, "'0,5'"),
        (b"gamma 0.5", b"gamma -1", 3, "above 0"),
        (b"gamma 0.5", b"gamma 1\ngamma 2", 4, "repeated"),
        (b"gamma 0.5", b"gama 0.5", 3, "no part of"),
        (b"nr_class 2", b"nr_class 1", 4, "fewer than two"),
        (b"nr_class 2", b"nr_class 3", 7, "2 of 3"),
        (b"rho 0", b"rho nan", 6, "finite"),
        (b"rho 0", b"rho 0 1", 6, "more than"),
        (b"rho 0", b"rho 0\nprobA -1", 10, "no `probB`"),
        (b"c_svc", b"one_class", 7, "no `label`"),
        (b"label 1 2", b"label 1 1", 7, "repeated"),
        (b"label 1 2", b"label 1 2.5", 7, "whole number"),
        (b"nr_sv 1 1", b"nr_sv 1 2", 8, "add up to 3"),
        (b"rbf", b"precomputed", 10, "row's number"),
        (b"1 1:1 2:1", b"1:1 2:1", 10, "'1:1'"),
        (b"1 1:1 2:1", b"1 2:1 1:1", 10, "must rise"),
        (b"1 1:1 2:1", b"1 1:1 2:1e999", 10, "too large"),
        (b"1 1:1 2:1", b"1 1:1 2:1_0", 10, "'2:1_0'"),
        (b"-1 1:-1 2:-1\n", b"", 5, "ends after 1"),
        (b"2:-1\n", b"2:-1", 11, "cut short"),
        (b"2:-1\n", b"2:-1\n1 1:1\n", 12, "more support vectors"),
    ],
)
def test_a_damaged_model_is_refused_with_its_line(old, new, line, complaint):
    detail = refusal(load, TWO_POINTS.replace(old, new), slug="damaged-model")
    assert detail.startswith(f"Line {line} of the model file")
    assert complaint in detail


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        (b"10 20", b"10 10", 3),
        (b"x\n", b"", 4),
        (b"-1 1", b"1 -1", 5),
        (b"1 0 9", b"0 0 9", 6),
        (b"2 -4 4", b"2 4 -4", 7),
        (b"3 1 2", b"2 1 2", 8),
        (b"3 1 2", b"3 1", 8),
    ],
)
def test_a_damaged_range_file_is_refused_with_its_line(old, new, line):
    detail = refusal(load, TWO_POINTS, RANGES.replace(old, new), slug="damaged-model")
    assert detail.startswith(f"Line {line} of the range file")


def test_other_files_are_not_taken_for_models():
    graph = export(load(TWO_POINTS), "onnx")
    archives = [zipped(TWO_POINTS, RANGES, RANGES), zipped(TWO_POINTS, method=zipfile.ZIP_BZIP2)]
    archives.append(zipped(*[b""] * 200))
    for content in (b"", b"1 1:1\n", RANGES, pickle.dumps({"svm_type": 0}), graph, *archives):
        refusal(load, content, slug="unknown-format")
    refusal(load, zipped(TWO_POINTS, RANGES), RANGES, slug="unknown-format")


def damage(content, chance):
    words = re.split(rb"([\s:])", content)
    at, word = chance.randrange(len(content)), chance.randrange(len(words))
    odd = [b"", b"0", b"-1", b"1e308", b"1e-320", b"nan", b"99999", b"\xff\x00", b"SV", b"linear"]
    return chance.choice(
        [
            content[:at],
            content[:at] + content[at + chance.randrange(1, 40) :],
            content[:at] + chance.randbytes(1) + content[at + 1 :],
            b"".join([*words[:word], chance.choice(odd), *words[word + 1 :]]),
        ]
    )


def test_random_damage_gets_a_clear_refusal_or_a_model_that_works(tmp_path):
    X, y = blobs("classification", 3, rows=6)
    models = [libsvm_train(tmp_path, X.round(1), y, o) for o in ("-b 1", "-s 3 -t 0", "-s 2 -t 1")]
    chance, accepted = random.Random(0), 0
    for _ in range(300):
        model = chance.choice(models)
        files = chance.choice(
            [
                [damage(model, chance)],
                [damage(model, chance), RANGES],
                [model, damage(RANGES, chance)],
                [damage(zipped(model, RANGES), chance)],
            ]
        )
        try:
            model = load(*files)
        except (InvalidInput, TooLarge) as error:
            cure = re.search(r"\. [A-Z].*\.$", error.detail)
        else:
            accepted, cure = accepted + 1, True
            with suppress(InvalidInput):
                predict(model, [{"x1": 1}])
            with suppress(InvalidInput):
                vectors_of(model)
            with suppress(InvalidInput):
                export(model, "libsvm")
        assert cure, files
    assert 0 < accepted < 100
