"""Environments of their own, for packages whose versions conflict with the tested ones."""

import os
import subprocess
import sys
from pathlib import Path

_UV = Path(sys.executable).with_name("uv")


def run_apart(folder, requirements, script, *arguments):
    """What the script prints, in a new environment with exactly these packages."""
    python = folder / "apart" / "bin" / "python"
    subprocess.run([_UV, "venv", "-q", "--python", sys.executable, folder / "apart"], check=True)
    install = [_UV, "pip", "install", "-q", "--python", python, "--no-deps", *requirements]
    subprocess.run(install, cwd=folder, check=True)
    own = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return subprocess.check_output([python, "-IB", script, *arguments], cwd=folder, env=own)
