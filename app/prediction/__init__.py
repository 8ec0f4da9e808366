"""Predictions, and what is built on them: evaluation and explanation."""
