"""Explanations, importance and plots."""
