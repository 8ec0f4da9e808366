"""Replays the Dockerfile under a folder, with no container engine."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from string import Template

from tests.shared import ROOT


class Image:
    """Both stages share the folder. This Python stands in for the base image's."""

    def __init__(self, root):
        self.root, self.settings, self.stages = root, {}, 0
        text = (ROOT / "Dockerfile").read_text().replace("\\\n", " ")
        text = text.replace(" --compile-bytecode", "")  # half a minute, mostly for unused modules
        text = re.sub(r"/opt/widemargin|/var/lib/widemargin|/src", rf"{root}\g<0>", text)
        for instruction, rest in re.findall(r"(?m)^([A-Z]+) (.*)$", text):
            self.settings[instruction] = rest
            getattr(self, f"_{instruction.lower()}", lambda _: None)(rest)

    def command(self, instruction):
        return json.loads(re.search(r"\[.*\]", self.settings[instruction])[0])

    def run(self, command, **options):
        return subprocess.run(
            command, cwd=self.folder, env=self.environment, check=True, text=True, **options
        )

    def _from(self, _):
        self.stages, self.folder = self.stages + 1, self.root
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith("PYTHON")}
        self.environment["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"

    def _env(self, rest):
        for name, _, value in (pair.partition("=") for pair in shlex.split(rest)):
            self.environment[name] = Template(value).substitute(self.environment)

    def _workdir(self, rest):
        self.folder = Path(rest)
        self.folder.mkdir(parents=True, exist_ok=True)

    def _copy(self, rest):
        *sources, target = (word for word in rest.split() if not word.startswith("--"))
        if "--from" in rest:
            assert sources == [target]
            assert Path(target).is_dir()
            shutil.rmtree(self.root / "src", ignore_errors=True)  # it stays in the first stage
            return
        for source in sources:
            if (ROOT / source).is_dir():
                ignore = shutil.ignore_patterns("__pycache__")
                shutil.copytree(ROOT / source, self.folder / target, ignore=ignore)
            else:
                shutil.copy(ROOT / source, self.folder / target)

    def _run(self, rest):
        self.run(rest, shell=True)
