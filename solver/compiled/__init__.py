"""The loops that numba compiles. All are serial and release the GIL; callers supply the threads."""
