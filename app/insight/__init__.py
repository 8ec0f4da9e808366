"""Seeing a model: explanations and plots."""
