"""Reads the files that hold OCT volumes. `frames.py` is the way in."""
