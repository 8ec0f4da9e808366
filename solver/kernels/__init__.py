"""Kernel values between rows: how rows are laid out, and the matrix that the solvers see."""
