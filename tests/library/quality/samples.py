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
