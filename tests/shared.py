"""The public data and reference cases, which are kept beside the repository."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"


def unavailable(reason):
    """Skip the test, but not in CI, where everything must run."""
    if os.environ.get("CI") == "true":
        pytest.fail(f"{reason}, and CI must run this test")
    pytest.skip(reason, allow_module_level=True)


def shared(name):
    if not (SHARED / name).exists():
        unavailable(f"{SHARED / name} is missing")
    return SHARED / name


def program(name):
    """Debian keeps servers off an ordinary user's PATH."""
    found = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    return found or unavailable(f"{name} is not installed")


ENCODER = "Xenova/all-MiniLM-L6-v2"
