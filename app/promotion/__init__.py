"""Which version is the better one, and which is served."""
