"""Measures of a prediction against the truth, for evaluation and cross-validation."""

from typing import Any

import numpy as np

from solver import Prediction
from solver.arrays import Flags, Floats, Ints


def for_regression(truth: Floats, predicted: Floats, weights: Floats) -> dict[str, Any]:
    errors = np.abs(predicted - truth)
    squared = np.average(errors**2, weights=weights)
    variance = np.average((truth - np.average(truth, weights=weights)) ** 2, weights=weights)
    return {
        "rmse": float(np.sqrt(squared)),
        "mae": float(np.average(errors, weights=weights)),
        "max_error": float(errors.max()),
        "r2": float(1 - squared / variance) if np.ptp(truth) else float(squared < 1e-20),
    }


def for_classes(
    truth: Ints, prediction: Prediction, classes: int, weights: Floats
) -> dict[str, Any]:
    """A true label at or past `classes` is one that the model does not know."""
    size = max(classes, int(truth.max()) + 1)
    confusion = np.bincount(truth * size + prediction.values, weights, size**2).reshape(size, size)
    right, actual, claimed = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    precision, recall = _share(right, claimed), _share(right, actual)
    counted = [1] if size == 2 else np.flatnonzero(actual + claimed)
    metrics: dict[str, Any] = {
        "accuracy": float(right.sum() / weights.sum()),
        "balanced_accuracy": float(recall[actual > 0].mean()),
        "precision": float(precision[counted].mean()),
        "recall": float(recall[counted].mean()),
        "f1": float(_share(2 * right, actual + claimed)[counted].mean()),
        "confusion_matrix": confusion.round().astype(int).tolist(),
    }

    scores, chances = prediction.scores, prediction.probabilities
    ranks = scores if chances is None else chances
    ranked = {1: scores} if classes == 2 else dict(enumerate(ranks.T))
    areas = [
        _roc_auc(truth == k, by, weights)
        for k, by in ranked.items()
        if 0 < (truth == k).sum() < len(truth)
    ]
    if areas:
        metrics["roc_auc"] = float(np.mean(areas))
    if size == classes == 2:
        margins = (2 * truth - 1) * scores
        losses = {
            "hinge_loss": np.maximum(0, 1 - margins),
            "zero_one_loss": prediction.values != truth,
            "logistic_loss": np.logaddexp(0, -margins),
            "perceptron_loss": np.maximum(0, -margins),
        }
        metrics |= {name: float(np.average(loss, weights=weights)) for name, loss in losses.items()}
    if chances is not None and size == classes:
        surprise = -np.log(np.maximum(chances[np.arange(len(truth)), truth], 1e-15))
        metrics["log_loss"] = float(np.average(surprise, weights=weights))
    return metrics


def _share(part: Any, whole: Any) -> Floats:
    return np.asarray(part / np.where(whole, whole, 1))


def _roc_auc(positive: Flags, scores: Floats, weights: Floats) -> float:
    """The chance that a positive row outscores a negative one; a tie counts a half."""
    _, rank = np.unique(scores, return_inverse=True)
    positives, negatives = (
        np.bincount(rank, weights * positive),
        np.bincount(rank, weights * ~positive),
    )
    return float(
        positives @ (np.cumsum(negatives) - negatives / 2) / positives.sum() / negatives.sum()
    )
