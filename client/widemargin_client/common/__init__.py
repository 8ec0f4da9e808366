"""Frames in and answers out, for the client and the library alike.

The library's package links to this folder, so its imports are relative and need nothing installed.
"""
