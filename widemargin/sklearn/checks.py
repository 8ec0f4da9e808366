"""The exceptions to scikit-learn's `check_estimator`, with their reasons."""

from typing import Any

from widemargin.sklearn.svm import SVC, NuSVC

_WEIGHTS = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]


def expected_failed_checks(estimator: Any) -> dict[str, str]:
    """For the argument of this name, of `check_estimator` and `parametrize_with_checks`."""
    failing: dict[str, str] = {}
    if getattr(estimator, "gamma", None) == "scale":
        failing |= dict.fromkeys(_WEIGHTS, "As in scikit-learn, gamma='scale' ignores the weights.")
    if isinstance(estimator, NuSVC):
        reason = "The check's weights leave the classes too uneven for nu."
        failing |= dict.fromkeys([*_WEIGHTS, "check_class_weight_classifiers"], reason)
    if isinstance(estimator, SVC | NuSVC) and hasattr(estimator, "predict_proba"):
        reason = "As in scikit-learn, predict follows the scores, and not the probabilities."
        failing["check_classifiers_train"] = reason
    return failing
