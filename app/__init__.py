"""The widemargin service: HTTP, storage and jobs around the solver."""
