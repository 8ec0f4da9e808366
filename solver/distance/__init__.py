"""A distance for the Laplacian kernel, learned from the rows before the SVM is solved in it."""
