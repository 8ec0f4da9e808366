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

from numba.core.caching import UserProvidedCacheLocator

from solver.compiled.votes import count_votes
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
        if "warm_up" in rest:
            self._warm_up(rest)
        else:
            self.run(rest, shell=True)

    def _warm_up(self, command):
        """From the tests' own compiled loops, which saves a minute. Only those that the command
        asks for stay, so the image has none that it would not have compiled."""
        (source,) = self.root.glob("opt/**/solver/compiled/jit.py")
        name = UserProvidedCacheLocator.get_suitable_cache_subpath(source)
        cache = Path(self.environment["NUMBA_CACHE_DIR"], name)
        shutil.copytree(count_votes.stats.cache_path, cache)
        log = self.run(f"NUMBA_DEBUG_CACHE=1 {command}", shell=True, stdout=subprocess.PIPE).stdout
        for file in cache.iterdir():
            if file.name not in log:
                file.unlink()
