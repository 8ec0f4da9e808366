"""Estimators for scikit-learn: its five SVMs on this solver, and the automatic job."""

from importlib.util import find_spec

if not find_spec("sklearn"):
    raise ModuleNotFoundError(
        "widemargin.sklearn needs scikit-learn. Install it: pip install 'widemargin[sklearn]'",
        name="sklearn",
    )

from widemargin.sklearn.automatic import AutoClassifier, AutoRegressor
from widemargin.sklearn.checks import expected_failed_checks
from widemargin.sklearn.svm import SVC, SVR, NuSVC, NuSVR, OneClassSVM

__all__ = [
    "SVC",
    "SVR",
    "AutoClassifier",
    "AutoRegressor",
    "NuSVC",
    "NuSVR",
    "OneClassSVM",
    "expected_failed_checks",
]
