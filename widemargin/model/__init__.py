"""The fitted model: its description, its file, and what can be read from it."""
