"""Rows in and answers out: predictions, batches, evaluations, comparisons and drift."""
