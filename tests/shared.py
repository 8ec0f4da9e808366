"""The public data and reference cases, which are kept beside the repository."""

import os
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
