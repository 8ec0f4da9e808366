"""Plots of a model. Only `drawing` and what it imports need matplotlib."""
