import gzip
import pickle
import random
import re
import zipfile

import pytest

from tests.library.exchange.travel import (
    ONE_DATABASE,
    TWO_POINTS,
    blobs,
    bring,
    export,
    libsvm_train,
    send,
    zipped,
)
from tests.service import problem

pytestmark = ONE_DATABASE

RANGES = b"y\n0 1\n10 20\nx\n-1 1\n1 0 9\n2 -4 4\n3 1 2\n"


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
def test_a_damaged_model_is_refused_with_its_line(api, old, new, line, complaint):
    detail = problem(send(api, TWO_POINTS.replace(old, new)), 422, "damaged-model")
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
def test_a_damaged_range_file_is_refused_with_its_line(api, old, new, line):
    detail = problem(send(api, TWO_POINTS, RANGES.replace(old, new)), 422, "damaged-model")
    assert detail.startswith(f"Line {line} of the range file")


def test_other_files_are_not_taken_for_models(api):
    graph = export(api, bring(api, TWO_POINTS), "onnx")
    archives = [zipped(TWO_POINTS, RANGES, RANGES), zipped(TWO_POINTS, method=zipfile.ZIP_BZIP2)]
    archives.append(zipped(*[b""] * 200))
    for content in (b"", b"1 1:1\n", RANGES, pickle.dumps({"svm_type": 0}), graph, *archives):
        problem(send(api, content), 422, "unknown-format")
    problem(send(api, zipped(TWO_POINTS, RANGES), RANGES), 422, "unknown-format")


def test_sizes_are_held_to_the_limits(api, deployment):
    three = api.train({"X": [[0], [1], [2]], "y": [1, 2, 3]})
    wide = bring(api, TWO_POINTS, n_features=501)
    limits = {"max_classes": 2, "max_features": 500, "max_rows": 5000, "max_upload_bytes": 1 << 20}
    deployment.serve(workers=0, **limits)
    limited, padded = deployment.client, TWO_POINTS + b"\n" * (1 << 21)
    # A small file, whose vectors fill 8 MB once they are laid out or unscaled.
    many = TWO_POINTS.replace(b"total_sv 2", b"total_sv 2002").replace(b"v 1 1", b"v 1 2001")
    many += b"-1 500:1\n" * 2000
    shifts = b"x\n-1 1\n" + b"".join(b"%d 1 2\n" % index for index in range(1, 501))
    for files, status, slug in [
        ([TWO_POINTS.replace(b"nr_class 2", b"nr_class 2000000000")], 422, "too-many-classes"),
        ([TWO_POINTS.replace(b"total_sv 2", b"total_sv 2000000000")], 422, "too-many-rows"),
        ([TWO_POINTS.replace(b"2:1", b"9999999999:1")], 422, "too-many-features"),
        ([TWO_POINTS, RANGES + b"2000000000 0 1\n"], 422, "too-many-features"),
        ([export(api, three, "native")], 422, "too-many-classes"),
        ([export(api, wide, "native")], 422, "too-many-features"),
        ([zipped(padded)], 413, "too-large"),
        ([gzip.compress(padded)], 413, "too-large"),
        ([many], 413, "too-large"),
        ([many.replace(b"rbf", b"linear"), shifts], 413, "too-large"),
    ]:
        assert "WIDEMARGIN_MAX_" in problem(send(limited, *files), status, slug)
    problem(send(limited, TWO_POINTS, n_features=501), 422, "too-many-features")
    assert limited.read("/v1/models")["total"] == 0
    assert limited.predict(bring(limited, TWO_POINTS), [[1, 1]])["predictions"] == [1]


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


def test_random_damage_gets_a_clear_refusal_or_a_model_that_works(api, tmp_path):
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
        reply = send(api, *files)
        if reply.status_code == 201:
            accepted, path = accepted + 1, reply.headers["location"]
            replies = [
                api.post(f"{path}/predict", json={"X": [{"x1": 1}]}),
                api.get(f"{path}/support-vectors"),
                api.get(f"{path}/export?format=libsvm"),
            ]
            assert {each.status_code for each in replies} <= {200, 422}, files
        else:
            assert reply.status_code in (413, 422), (files, reply.text)
            assert re.search(r"\. [A-Z].*\.$", reply.json()["detail"]), "it has no cure"
    assert 0 < accepted < 100
