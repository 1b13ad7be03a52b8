"""Finds a dataset's cases among the files of its sources, and returns the plan of the build.

`listed.py` calls a builder's `cases` method, and `own/` reads a user's own folder.
"""
