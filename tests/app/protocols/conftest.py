import io

import numpy as np
import pandas as pd
import pytest
import tritonclient.http as triton

from tests.shared import shared


def name_of(path):
    return path.removeprefix("/v1/models/").removesuffix("@1")


@pytest.fixture(scope="session")
def client(service):
    with triton.InferenceServerClient(f"127.0.0.1:{service.port}") as client:
        yield client


@pytest.fixture(scope="session")
def points(api):
    """A model whose score is (x1 + x2) / 2 - 2."""
    return name_of(api.train(params={"kernel": "linear", "margin": "hard"}))


@pytest.fixture(scope="session")
def penguins(api):
    """A model with text labels, the rows as a frame with gaps, and what /predict says of them."""
    content = shared("data/tables/penguins.csv").read_bytes()
    job = {"target": "species", "params": {"probability": True}}
    whole = b"".join(line for line in content.splitlines(True) if b"NA" not in line)
    path = api.train(api.upload(whole)["id"], **job)  # so that gaps give a warning
    include = {"include": ["scores", "probabilities"]}
    expected = api.ok("POST", f"{path}/predict", content=content, params=include)
    frame = pd.read_csv(io.BytesIO(content)).drop(columns="species")
    assert frame.isna().any(axis=None)
    assert np.unique(expected["predictions"]).tolist() == ["Adelie", "Chinstrap", "Gentoo"]
    return name_of(path), frame, expected
