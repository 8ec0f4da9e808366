import numpy as np


def rare(seed, rows, share=0.05, apart=1.3):
    """Two overlapping classes, of which 1 is rare."""
    random = np.random.default_rng(seed)
    y = (random.random(rows) < share).astype(int)
    return random.normal(size=(rows, 2)) + apart * y[:, None], y


def inline(X, y):
    return {"X": np.asarray(X).tolist(), "y": np.asarray(y).tolist()}


def columns(y, **values):
    lists = [np.asarray(each).tolist() for each in values.values()]
    return inline([dict(zip(values, row, strict=True)) for row in zip(*lists, strict=True)], y)


def held_out(api, model, **query):
    """The entries as an array for each field."""
    items = api.read(f"{model}/held-out", limit=10_000, **query)["items"]
    return {name: np.array([item[name] for item in items]) for name in items[0]}
