"""Local SVMs: the scaled feature space is cut into cells, and a row's own cell answers it.

Each cell is solved exactly, on its own rows and those just beyond its border, so time is linear in
the rows (Thomann, Blaschzyk, Meister and Steinwart, 2017).
"""
