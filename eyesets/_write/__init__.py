"""Writes rows as a built folder."""
