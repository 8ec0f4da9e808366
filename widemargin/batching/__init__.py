"""Scores a whole dataset, in tasks."""
