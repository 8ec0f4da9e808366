"""Support vector machines: arrays in, model out. Training is in `solver.train`."""

from solver.checks import check
from solver.errors import InvalidProblem, NotSeparable
from solver.model import Model, Prediction
from solver.results import Boundaries, Certificate, Fit, Progress, WarmStart
from solver.settings import Data, Kernel, Resources, Settings

__all__ = [
    "Boundaries",
    "Certificate",
    "Data",
    "Fit",
    "InvalidProblem",
    "Kernel",
    "Model",
    "NotSeparable",
    "Prediction",
    "Progress",
    "Resources",
    "Settings",
    "WarmStart",
    "check",
]
