"""Finds a dataset's cases among the files of its sources, and returns the plan of the build.

There are three ways to do so. `release.py` follows a dataset's `Layout`, `listed.py` calls a
builder's `cases` method, and `own/` reads a user's own folder.
"""
