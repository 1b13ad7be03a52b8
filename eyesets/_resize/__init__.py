"""Writes a square copy of a built folder."""
