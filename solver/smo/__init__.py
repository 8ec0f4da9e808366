"""The fast solver: two-level decomposition, with a Newton start for narrow linear problems."""
