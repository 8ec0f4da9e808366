"""Small data, and the programs at the other end of an export or import."""

import io
import shutil
import subprocess
import zipfile

import numpy as np
from libsvm import svm, svmutil

from tests.library.calls import train
from tests.shared import unavailable

RANGES = b"y\n0 1\n10 20\nx\n-1 1\n1 0 9\n2 -4 4\n3 1 2\n"
TWO_POINTS = b"""svm_type c_svc
kernel_type rbf
gamma 0.5
nr_class 2
total_sv 2
rho 0
label 1 2
nr_sv 1 1
SV
1 1:1 2:1
-1 1:-1 2:-1
"""


def blobs(task, classes=2, rows=80, seed=0):
    """Overlapping classes, whose labels first appear out of order, in columns of unlike scales."""
    random = np.random.default_rng(seed)
    number = np.arange(rows) % classes
    X = random.normal(size=(rows, 3)) + np.array([np.cos(number), np.sin(number), 0 * number]).T
    y = np.array([7, -3, 12, 5, 0])[number]
    if task == "regression":
        y = 100 + 30 * np.sin(X[:, 0]) + 10 * X[:, 1]
    X = X * [1, 3, 0.5] + [0, 2, 0]
    X[random.random(X.shape) < 0.1] = 0
    return X.astype(np.float32).astype(float), y


def fit(task, X, y, **job):
    dataset = {"X": X.tolist()} | ({} if task == "novelty" else {"y": y.tolist()})
    return train(dataset, task=task, **job)


def as_libsvm(X, y=None, base=1):
    lines = (
        f"{label} " + " ".join(f"{j}:{x!r}" for j, x in enumerate(row, base) if x) + "\n"
        for label, row in zip([0] * len(X) if y is None else y, X.tolist(), strict=True)
    )
    return "".join(lines).encode()


def zipped(*contents, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        for number, content in enumerate(contents):
            archive.writestr(zipfile.ZipInfo(f"member-{number}"), content, method)
    return packed.getvalue()


def libsvm_train(folder, X, y, options):
    model = svmutil.svm_train(list(y), X.tolist(), f"-q {options}")
    svmutil.svm_save_model(str(folder / "trained"), model)
    return (folder / "trained").read_bytes()


def libsvm_predict(folder, content, rows, probability=False):
    """The predictions, and the decision values or else the probabilities by sorted label."""
    (folder / "loaded").write_bytes(content)
    model = svmutil.svm_load_model(str(folder / "loaded"))
    rows = rows.tolist() if isinstance(rows, np.ndarray) else rows
    # Not svmutil.svm_predict, which overruns its buffer with a nu-SVC of more than two classes.
    predict = svm.libsvm.svm_predict_probability if probability else svm.libsvm.svm_predict_values
    classes = model.get_nr_class()
    values = np.zeros((len(rows), classes if probability else classes * (classes - 1) // 2))
    predictions = [
        predict(model, svm.gen_svm_nodearray(row)[0], np.ctypeslib.as_ctypes(out))
        for row, out in zip(rows, values, strict=True)
    ]
    return predictions, values[:, np.argsort(model.get_labels())] if probability else values


def tool(folder, *command):
    """What one of LIBSVM's commands prints."""
    if not shutil.which(command[0]):
        unavailable(f"{command[0]} is not installed")
    return subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout


def tools_predict(folder, download, rows):
    """svm-scale, if the download has a range file, and then svm-predict."""
    (folder / "rows").write_bytes(rows)
    if zipfile.is_zipfile(io.BytesIO(download)):
        with zipfile.ZipFile(io.BytesIO(download)) as archive:
            download, ranges = map(archive.read, archive.namelist())
        (folder / "ranges").write_bytes(ranges)
        (folder / "rows").write_bytes(tool(folder, "svm-scale", "-r", "ranges", "rows"))
    (folder / "model").write_bytes(download)
    tool(folder, "svm-predict", "rows", "model", "out")
    return np.loadtxt(folder / "out").tolist()
