"""`widemargin train` and `widemargin predict`, as a shell user meets them."""

import io
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import widemargin
from app import cli
from solver.warm_up import COMPILING
from tests.service import COMMAND

TRAIN = ["train", "rows.csv", "--target", "left", "--out", "m"]


@pytest.fixture(autouse=True)
def rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bill, calls = np.random.default_rng(0).normal(50, 10, (2, 240)).round(2)
    frame = pd.DataFrame({"id": [f"{k:05}" for k in range(240)], "bill": bill, "calls": calls})
    frame["left"] = np.where(bill + calls > 105, "yes", "no")
    frame.to_csv("rows.csv", index=False)
    return frame


@pytest.fixture
def call(monkeypatch, capsys):
    """In this process: how it ended, its output, and its messages."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["widemargin", *arguments])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        return ended.value.code, *capsys.readouterr()

    monkeypatch.setattr(cli.processes, "starting", lambda: None)
    return run


def setting(*pairs):
    return [word for pair in pairs for word in ("--set", pair)]


def test_from_a_file_to_scored_rows_with_nothing_else_left_behind(rows):
    options = {"capture_output": True, "text": True, "check": True}
    trained = subprocess.run([COMMAND, *TRAIN], **options)
    held = (model := widemargin.load("m")).info["validation"]
    low, high = held["interval"]
    assert f"accuracy: {held['mean']:.4g}, 95% interval {low:.4g} to {high:.4g}" in trained.stdout
    for words in ("id: left out", f"baseline {held['baseline']:.4g}", "Certificate: optimal"):
        assert words in trained.stdout
    scored = subprocess.run([COMMAND, "predict", "m", "rows.csv", "--keep", "id"], **options)
    table = pd.read_csv(io.StringIO(scored.stdout), dtype=str)
    assert table.to_dict("list") == {"id": [*rows.id], "prediction": model.predict("rows.csv")}
    assert (table.prediction == rows.left).mean() > 0.95
    assert (scored.stderr, sorted(os.listdir())) == ("", ["m", "rows.csv"])  # and none compiled


def test_set_reaches_reading_options_and_every_field(call, rows):
    odd = rows.assign(calls=[-999, *rows.calls[1:]]).rename(columns={"id": "2024"})
    for name, part in {"a": odd[:100], "b": odd[100:200], "held": odd[200:]}.items():
        part.to_csv(name, sep="|", decimal=",", index=False)
    reading = setting("delimiter=|", "decimal=,", "missing=-999", "types=2024:text")
    fields = setting("drop=2024", "params.kernel=linear", "params.class_weight.yes=2")
    fields += setting('search={"C": [1, 10]}', "validation.holdout=held", "validation.time=false")
    code, _, told = call("train", "a", "b", "--target", "left", "--out", "m", *reading, *fields)
    assert code == 0
    assert all(line.startswith("Warning: ") for line in told.splitlines())
    info = widemargin.load("m").info
    assert (info["n_rows"], info["validation"]["n_rows"]) == (200, 40)
    assert (info["columns"], info["params"]["class_weight"]) == (["bill", "calls"], {"yes": 2})
    assert info["origin"]["request"]["search"] == {"C": [1, 10]}
    assert info["origin"]["holdout"]["options"]["delimiter"] == "|"
    odd.assign(bill=-999).to_csv("a", sep="|", decimal=",", index=False)
    code, _, told = call("predict", "m", "a", "--include", "scores", "--out", "s.parquet", *reading)
    assert (code, widemargin.read("s.parquet").n_rows) == (0, 240)
    assert "Warning: gaps-filled" in told


def test_the_advice_about_bad_rows_can_be_followed(call):
    call(*TRAIN, *setting("validation=false"))
    Path("new.csv").write_text("bill,calls\n70,70\nmuch,1\n")
    refusal, printed, _ = call("predict", "m", "new.csv")
    assert ("bad_rows" in refusal, printed) == (True, "")
    code, printed, _ = call("predict", "m", "new.csv", *setting("bad_rows=report"))
    assert (code, printed.splitlines()[:2]) == (0, ["prediction,error", "yes,"])
    assert "bad_rows" not in call("predict", "m", "rows.csv", "--keep", "nothing")[0]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["train", "none.csv", "--out", "m"], "none.csv: No such file"),
        (["train", ".", "--out", "m"], "Name a file"),
        ([*TRAIN, "--target", "gone"], "no such column"),
        ([*TRAIN, "--set", "C=1"], "no such field"),
        ([*TRAIN, "--set", "progress=1"], "no such field"),
        ([*TRAIN, "--set", "drop"], "NAME=VALUE"),
        ([*TRAIN, "--set", "validation=true"], "validation"),
        ([*TRAIN, "--set", "validation.holdout=[1]"], "holdout"),
        ([*TRAIN, *setting("search=auto", "search.C=[1]")], "one value"),
        ([*TRAIN, "--out", "./rows.csv"], "also an input"),
        ([*TRAIN, "--out", "link"], "also an input"),
        ([*TRAIN, "--set", "warm_start=old", "--out", "old"], "also an input"),
        ([*TRAIN, "--set", "validation.holdout=old", "--out", "old"], "also an input"),
        ([*TRAIN, "--target", "gone", "--out", "old"], "no such column"),
        ([*TRAIN, "--target", "gone", "--out", "no/m"], "no/m: No such file"),
        ([*TRAIN, "--target", "gone", "--out", "."], "Is a directory"),
        (["predict", "rows.csv", "rows.csv"], "neither"),
        (["predict", "old", "rows.csv", "--set", "y=1"], "no such field"),
        (["predict", "old", "rows.csv", "--out", "rows.csv"], "also an input"),
        (["predict", "old", "rows.csv", "--out", "scored.txt"], ".parquet"),
    ],
)
def test_a_refusal_is_one_line_and_changes_no_file(call, arguments, words):
    Path("link").symlink_to("rows.csv")
    Path("old").write_text("an earlier model")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    refusal, printed, _ = call(*arguments)  # Python prints it, and exits with 1
    assert (words in refusal, "\n" in refusal, printed) == (True, False, ""), refusal
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_closed_pipe_ends_it_quietly(call):
    call(*TRAIN, *setting("validation=false"))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([COMMAND, "predict", "m", "rows.csv"], **pipes) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 1)


def test_a_terminal_gets_a_bar_and_ctrl_c_leaves_no_traceback_or_file():
    noise = pd.DataFrame(np.random.default_rng(0).random((9000, 6))).add_prefix("c")
    noise.assign(left=np.arange(9000) % 2).to_csv("rows.csv", index=False)
    screen, terminal = pty.openpty()
    slow = setting("params.C=1e9", "params.gamma=3", "params.tol=1e-5", "time_limit=60")
    with subprocess.Popen([COMMAND, *TRAIN, *slow], stderr=terminal) as process:
        shown = b""
        os.close(terminal)
        while b"#" not in shown:
            shown += os.read(screen, 1000)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    with suppress(OSError):  # if nothing more was written
        shown += os.read(screen, 10_000)
    assert b"Traceback" not in shown
    os.close(screen)
    assert not Path("m").exists()


def test_a_first_run_says_why_it_is_slow(tmp_path):
    empty = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    with subprocess.Popen([COMMAND, *TRAIN], env=empty, stderr=subprocess.PIPE) as process:
        first = process.stderr.readline()
        process.kill()
    assert first.decode().strip() == COMPILING
