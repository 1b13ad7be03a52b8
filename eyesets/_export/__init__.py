"""Writes a built folder in the layouts that other tools read."""
