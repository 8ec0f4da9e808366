"""The image's steps and the compose file's commands as processes, and the library's installs."""

import json
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.operations.image import Image
from tests.service import Deployment, until
from tests.shared import ROOT, unavailable

UV = Path(sys.executable).with_name("uv")
THREE_LINES = """
import polars, widemargin
frame = polars.DataFrame({"a": [3, 4, 1, 0], "b": [3, 3, 1, 1], "c": ["yes", "yes", "no", "no"]})
print(*widemargin.train(frame, target="c").predict(frame))
"""
SEARCHES = """
from sklearn import datasets, model_selection
from widemargin.sklearn import SVC, AutoClassifier
X, y = datasets.load_iris(return_X_y=True)
print(model_selection.GridSearchCV(SVC(), {"C": [0.01, 10]}).fit(X, y).best_params_)
print(model_selection.cross_val_score(AutoClassifier(validation=False), X, y, cv=2).min() > 0.9)
"""


@pytest.fixture(scope="module")
def services():
    """As the compose tool validates and resolves them."""
    tool = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    if subprocess.run(" ".join([*tool, "version"]), shell=True, capture_output=True).returncode:
        unavailable("Docker Compose is not installed")
    command = [*tool, "--env-file", "/dev/null", "config", "--format", "json"]
    return json.loads(subprocess.check_output(command, cwd=ROOT))["services"]


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    built = Image(tmp_path_factory.mktemp("image"))
    yield built
    shutil.rmtree(built.root)


def installed(image, folder, database_url=None):
    (command,) = image.command("ENTRYPOINT")
    command = shutil.which(command, path=image.environment["PATH"])
    assert command.startswith(str(image.root))
    return Deployment(folder, database_url, command, image.environment)


def trains_and_predicts(api):
    model = api.train(params={"kernel": "linear"})
    assert api.predict(model, [[4, 4], [0, 1]])["predictions"] == [1, -1]
    for path in ("/", "/docs", f"{model}/plot.svg", f"{model}/export?format=onnx"):
        assert api.get(path).status_code == 200, path


def test_only_the_api_is_published_on_loopback_and_workers_can_scale(services):
    published = {name: each["ports"] for name, each in services.items() if "ports" in each}
    assert [(name, port["host_ip"]) for name in published for port in published[name]] == [
        ("api", "127.0.0.1")
    ]
    assert "container_name" not in services["worker"]
    assert services["database"]["volumes"][0]["type"] == "volume"


def test_the_compose_services_run_from_the_images_wheel(image, services, postgres, tmp_path):
    assert image.stages == 2
    assert not re.match(r"0|root", image.settings["USER"])
    compiled = sorted(image.root.glob("var/**/*.nbc"))
    assert compiled

    with installed(image, tmp_path, postgres.new_database()) as own:
        first, second = (own.call(*services["migrate"]["command"]) for _ in range(2))
        (key,) = re.findall(r"wm_\S+", first.stdout)
        assert (second.returncode, second.stdout) == (0, "")

        def here(command):
            return [word.replace("8000", str(own.port)) for word in command]

        # The container's 0.0.0.0 is published on loopback alone.
        own.start(*(w.replace("0.0.0.0", "127.0.0.1") for w in here(services["api"]["command"])))
        for _ in range(2):
            own.start(*services["worker"]["command"])
        until(lambda: own.live_workers() == 2)
        image.run(here(image.command("HEALTHCHECK")))
        assert own.client.get("/v1/models").status_code == 401
        block = (ROOT / "docs" / "deployment.md").read_text().split("```bash\n")[1].split("```")[0]
        as_here = f'docker() {{ [ $2 = up ] || {own.command} "${{@:6}}"; }}\n{block}'
        options = {"env": own.environment(), "text": True}
        printed = subprocess.check_output(["bash", "-ec", *here([as_here])], **options)
        assert json.loads(printed)["total"] == 0
        own.client.headers["Authorization"] = f"Bearer {key}"
        trains_and_predicts(own.client)
    assert sorted(image.root.glob("var/**/*.nbc")) == compiled


def test_the_image_runs_read_only_from_its_compiled_loops(image, tmp_path):
    folder = image.root / "var" / "lib" / "widemargin"
    if subprocess.run(
        ["mount", "--bind", "-o", "ro", folder, folder], capture_output=True
    ).returncode:
        pytest.skip("only root can mount a folder read-only")
    try:
        with installed(image, tmp_path) as own:
            own.serve()
            trains_and_predicts(own.client)
            assert not [line for line in own.logged() if "Compiling" in line["message"]]
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def printed_by(image, code):
    """The lines that the image's Python prints. It must find its loops compiled."""
    ended = image.run(["python", "-c", code], capture_output=True)
    assert "Compiling" not in ended.stderr
    return ended.stdout.splitlines()


def test_the_wheel_alone_goes_from_a_frame_to_predictions_in_three_lines(image):
    no_extra = "import importlib.util; print(importlib.util.find_spec('sklearn'))"
    assert printed_by(image, THREE_LINES + no_extra) == ["yes yes no no", "None"]


def test_a_wheel_built_from_the_sdist_has_the_linked_files(tmp_path):
    subprocess.run([UV, "build", "--quiet", "--out-dir", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(*tmp_path.glob("*.whl")) as wheel:
        for file in (ROOT / "widemargin" / "common").glob("*.py"):
            assert wheel.read(f"widemargin/common/{file.name}") == file.read_bytes()


def test_an_install_from_a_git_url_trains_and_predicts(image, tmp_path):
    """From a repository of what git would commit, so that a wrongly ignored file is missed."""
    git = ["git", f"--git-dir={tmp_path}/copy.git", f"--work-tree={ROOT}"]
    git += ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    subprocess.run(["git", "init", "--quiet", "--bare", tmp_path / "copy.git"], check=True)
    for command in (["add", "--all"], ["commit", "--quiet", "--message", "Copy"]):
        subprocess.run([*git, *command], cwd=ROOT, check=True)
    where = ["--quiet", "--python", image.root / "opt" / "widemargin"]
    image.run([UV, "pip", "uninstall", *where, "widemargin"])
    wanted = f"widemargin[sklearn] @ git+file://{tmp_path}/copy.git"
    image.run([UV, "pip", "install", *where, "--constraint", ROOT / "constraints.txt", wanted])
    assert printed_by(image, THREE_LINES + SEARCHES) == ["yes yes no no", "{'C': 10}", "True"]
    with installed(image, tmp_path) as own:
        own.serve()
        trains_and_predicts(own.client)
