"""Other wire formats over the one prediction path."""
