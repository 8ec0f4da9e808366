"""Models that travel: export and import."""
