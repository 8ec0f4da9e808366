"""MLServer needs an older FastAPI than ours, so its codecs run in an environment of their own."""

import json
from pathlib import Path

import numpy as np

from tests.environments import run_apart

HERE = Path(__file__).parent


def row(k):
    kind = k % 3
    return {
        "a": kind + k / 100,
        "b": k % 5,
        "code": [7, "x", "y"][kind],
        "place": [kind, k / 50],
        "tags": ["t"] * kind,
        "day": f"2024-0{kind + 1}-{k % 9 + 10}",
        "note": ["red apple", "green pear", "blue plum"][kind] + f" number {k}",
    }


def test_its_codecs_are_read_and_decode_the_replies_to_the_right_rows(local, tmp_path):
    rows, names = [*map(row, range(30))], ["ash", "beech", "oak"] * 10
    sent, models, expected = [rows[2], rows[0] | {"a": None}, rows[4], rows[3]], {}, {}
    for name, columns, y, job in [
        ("numbers", ["a", "b"], [10, 20, 30] * 10, {}),
        ("mixed", ["a", "code", "place", "day"], names, {"params": {"probability": True}}),
        ("text", ["note"], names, {"text": ["note"]}),
        ("vector", ["place"], names, {}),
    ]:
        X = [{column: each[column] for column in columns} for each in rows]
        path = local.train({"X": X, "y": y}, **job)
        include = ["scores", "probabilities"] if name == "mixed" else ["scores"]
        models[name], expected[name] = path.split("/")[-1], local.predict(path, sent, *include)
    given = json.dumps(models | {"rows": sent})
    arguments = HERE / "mlserver_client.py", str(local.base_url).rstrip("/"), given
    decoded = json.loads(run_apart(tmp_path, ["-r", HERE / "mlserver.txt"], *arguments))

    numbers, labels, notes, places = (each["predictions"] for each in expected.values())
    chances = expected["mixed"]["probabilities"]
    assert labels == notes == places == ["oak", "ash", "beech", "ash"]
    np.testing.assert_allclose(decoded.pop("matrix's scores"), expected["numbers"]["scores"])
    np.testing.assert_allclose(decoded.pop("frame's probabilities"), chances)
    np.testing.assert_allclose(decoded.pop("columns' probabilities"), chances)
    np.testing.assert_allclose(decoded["matrix in a frame"].pop("predict_proba"), chances)
    assert decoded == {
        "matrix as array": [[number] for number in numbers],
        "matrix as frame": {"predict": numbers},
        "matrix as strings": [*map(str, numbers)],
        "tensor as array": [[number] for number in numbers],
        "frame as frame": {"predict": labels},
        "frame as array": [[label] for label in labels],
        "frame's labels": labels,
        "matrix in a frame": {"predict": labels},
        "strings as strings": notes,
        "lone vector": {"predict": places},
    }
