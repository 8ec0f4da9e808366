"""From a job to a clean-up, and the client as it is installed and documented."""

import os
import re
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from tests.service import slow_job
from tests.shared import ROOT
from widemargin_client import Client, JobFailed, NotBetter, Problem, ServiceWarning

pytestmark = pytest.mark.filterwarnings("ignore::widemargin_client.ServiceWarning")

EXAMPLES = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs" / "client.md").read_text())


def rings(seed, count=200):
    a, b, noise = np.random.default_rng(seed).normal(size=(3, count))
    return pd.DataFrame({"a": a, "b": b, "noise": noise, "y": a**2 + b**2 > 1.4})


def run(python, code, url, folder):
    """The example must print what its comments show."""
    script = [python, "-c", code.replace("http://localhost:8000", url)]
    own = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}
    own |= {"PYTHONPATH": str(ROOT / "client")} if python == sys.executable else {}
    printed = subprocess.check_output(script, cwd=folder, env=own, text=True)
    assert printed.splitlines() == re.findall(r"(?m)^ *print\(.*  # (.*)$", code)


def test_installed_alone_from_git_it_goes_from_a_frame_to_predictions_in_five_lines(url, tmp_path):
    shutil.copytree(ROOT / "client", tmp_path / "repository" / "client")
    git = [
        "git",
        "-C",
        tmp_path / "repository",
        "-c",
        "user.name=t",
        "-c",
        "user.email=t@localhost",
    ]
    for command in (["init", "-q"], ["add", "--all"], ["commit", "-q", "-m", "Copy"]):
        subprocess.run([*git, *command], check=True)
    uv, python = Path(sys.executable).with_name("uv"), tmp_path / "empty" / "bin" / "python"
    subprocess.run([uv, "venv", "-q", "--python", sys.executable, tmp_path / "empty"], check=True)
    install = [uv, "pip", "install", "-q", "--python", python, "-c", ROOT / "constraints.txt"]
    subprocess.run([*install, f"git+file://{tmp_path}/repository#subdirectory=client"], check=True)
    (packages,) = tmp_path.glob("empty/lib/*/site-packages")
    assert (packages / "widemargin_client" / "py.typed").exists()
    assert not {"app", "numpy", "pandas", "polars"} & {path.name for path in packages.iterdir()}

    subprocess.run([*install, "pandas"], check=True)
    assert len([*filter(None, EXAMPLES[0].splitlines())]) == 5
    run(python, EXAMPLES[0], url, tmp_path)


def test_labels_backed_by_pyarrow_come_back_as_they_were_sent(url, tmp_path):
    """pyarrow stays out of the other tests, which show that nothing needs it."""
    uv = Path(sys.executable).with_name("uv")
    install = [uv, "pip", "install", "-q", "--python", sys.executable, "--target", tmp_path]
    subprocess.run([*install, "-c", ROOT / "constraints.txt", "pyarrow"], check=True)
    run(sys.executable, Path(__file__).with_name("arrow_labels.py").read_text(), url, tmp_path)
    with Client(url) as client:
        found = client.model("arrow-hours").predict(pd.DataFrame({"x": [0]}))
        assert found.tolist() == [pd.Timedelta(hours=1)]
        found = client.model("arrow-prices").predict(pd.DataFrame({"x": [0]}))
        assert repr(found.tolist()) == "[Decimal('0.10')]"


def test_it_imports_no_frame_library_of_its_own_accord(url, tmp_path):
    code = """import sys, widemargin_client
rows = [{"x": 0, "y": "a"}, {"x": 1, "y": "b"}]
print(widemargin_client.Client("http://localhost:8000").train(rows).predict(rows))  # ['a', 'b']
print({"numpy", "pandas", "polars"} & sys.modules.keys())  # set()"""
    run(sys.executable, code, url, tmp_path)


def test_the_docs_month_runs_and_prints_what_it_shows(url, tmp_path):
    run(sys.executable, EXAMPLES[1], url, tmp_path)
    assert pl.read_parquet(tmp_path / "scored.parquet").columns[:2] == ["customer", "prediction"]


def test_an_alias_moves_only_for_the_better_and_clean_up_spares_it(client, local):
    rows, fresh = client.upload(rings(0)), rings(1)
    weak = client.train(rows, "y", params={"kernel": "linear"}, tags={"kind": "line"})
    strong = client.train([rows, rings(2)], "y", model=weak.name, validation={"holdout": fresh})
    assert (strong.info["n_rows"], strong.info["validation"]["n_rows"]) == (400, 200)
    before = local.read("/v1/datasets")["total"]

    assert weak.promote("live") is None
    compared = client.compare(weak, strong, fresh)
    assert compared["scores"] == [each.evaluate(fresh)["accuracy"] for each in (weak, strong)]
    assert strong.promote("live", if_better_on=fresh)["difference"] == compared["difference"] > 0
    with pytest.raises(NotBetter) as caught:
        weak.promote("live", if_better_on=fresh)
    assert caught.value.comparison["difference"] == -compared["difference"]
    assert [move["version"] for move in client.history(weak.name, "live")] == [2, 1]
    assert local.read("/v1/datasets")["total"] == before

    assert [each.ref for each in client.versions(weak.name, {"kind": "line"})] == [weak.ref]
    assert client.clean_up(weak.name, keep=0, dry_run=True)["deleted"] == [1]
    assert len(client.versions(weak.name)) == 2
    client.delete_alias(weak.name, "live")
    weak.delete()
    assert client.clean_up(weak.name, keep=0)["deleted"] == [2]


def test_explanations_add_up_for_more_rows_than_one_request_takes(client):
    model, rows = client.train(rings(0, 60), "y"), rings(1, 1001).set_axis([5] * 1001)
    why = model.explain(rows)
    assert why.values.index.equals(rows.index)
    np.testing.assert_allclose(why.values.sum(axis=1) + why.base, model.scores(rows), atol=1e-8)
    assert why.positive.all()
    assert list(model.importance())[-1] == "noise"


def test_a_batch_keeps_codes_and_order_through_a_download(client, tmp_path):
    model = client.train(rings(0), "y")
    rows = rings(1, 1200).assign(code=[f"{k:05}" for k in range(1200)])
    rows = rows.astype({name: object for name in rows if rows[name].dtype == bool})
    rows.loc[3] = None
    output = model.batch(rows, keep=["code"], include=["scores"])
    saved = pl.read_parquet(output.download(tmp_path / "out.parquet"))
    assert saved["code"].to_list() == [row["code"] for row in output.rows()]
    assert saved["code"].to_list()[2:5] == ["00002", None, "00004"]
    assert saved["prediction"].to_list() == model.predict(rows).tolist()
    np.testing.assert_allclose(saved["score"], model.scores(rows), atol=1e-9)
    assert output.download(tmp_path / "out.csv").read_text().startswith("code,prediction,score")

    output.delete()
    with pytest.raises(Problem, match="dataset-not-found"):
        output.download(tmp_path / "gone.csv")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.csv", "out.parquet"]


def test_a_refused_job_leaves_no_dataset_and_a_failed_one_raises_its_reason(client, local):
    before = local.read("/v1/datasets")["total"]
    with pytest.raises(Problem, match="'why'") as caught:
        client.train(rings(0), target="why")
    assert (caught.value.status, local.read("/v1/datasets")["total"]) == (422, before)
    with pytest.raises(JobFailed) as caught:
        client.train(rings(0), "y", params={"kernel": "linear", "margin": "hard"})
    assert (caught.value.code, bool(caught.value.body["rows"])) == ("not-separable", True)


def test_a_temporary_job_leaves_no_frame_however_it_ends_and_keeps_its_messages(client, local):
    own = client.upload(rings(2))
    before = local.read("/v1/datasets")["total"]
    job = client.submit([rings(0), own], "y", validation={"holdout": rings(1)}, temporary=True)
    assert local.read("/v1/datasets")["total"] == before  # even if nobody waits
    model = job.wait()
    assert (model.info["n_rows"], model.info["validation"]["n_rows"]) == (400, 200)
    assert (len(model.predict(rings(3))), bool(job.info["choices"])) == (200, True)

    with pytest.raises(JobFailed, match="margin") as caught:
        client.train(rings(0), "y", params={"kernel": "linear", "margin": "hard"}, temporary=True)
    assert caught.value.body["rows"]

    slow = slow_job()
    rows = pd.DataFrame(slow["dataset"]["X"]).assign(y=slow["dataset"]["y"])
    client.submit(rows, "y", params=slow["params"], temporary=True).cancel()
    assert local.read("/v1/datasets")["total"] == before
    assert client.dataset(own.id).n_rows == 200


def test_each_warning_of_a_training_is_passed_on_once(client):
    with pytest.warns(ServiceWarning) as caught:
        client.train(
            rings(0).assign(
                zip=["01", "02"] * 100,
            ),
            "y",
            params={"gamma": 1, "degree": 2},
        )
    assert sorted(each.message.code for each in caught) == ["digits-as-text", "unused-params"]
    with warnings.catch_warnings(action="error"):
        client.train(rings(0), "y")


def test_a_job_shows_its_progress_outlives_a_timeout_and_can_be_cancelled(url, client, capsys):
    slow = slow_job()
    rows = pd.DataFrame(slow["dataset"]["X"]).assign(y=slow["dataset"]["y"])
    job = client.submit(rows, "y", params=slow["params"])
    try:
        with pytest.raises(TimeoutError):
            job.wait(timeout=0)
    finally:
        client.job(job.id).cancel()
    with pytest.raises(JobFailed, match="cancelled"):
        job.wait()
    assert capsys.readouterr().err == ""
    with Client(url, progress=True) as watched:
        watched.train(rings(0), "y", search={"C": [1, 2, 3]})
    assert re.search(r"\rsucceeded +\[#{20}\] \d+s 3/3 trials *\n$", capsys.readouterr().err)


def test_validation_and_its_columns_can_be_turned_off(client):
    rows = [
        {"day": f"2024-{1 + k // 28:02}-{1 + k % 28:02}", "a": k % 7, "y": k % 7 > 3}
        for k in range(60)
    ]
    assert client.train(rows).info["validation"]["time"] == "day"
    assert client.train(rows, validation={"time": False}).info["validation"]["time"] is None
    assert client.train(rows, validation=False).info["validation"] is None
