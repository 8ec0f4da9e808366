"""The exact solver: cvxopt's interior point method, then an active-set polish."""
