"""Builds a folder of the user's own photographs, whose columns follow from what it holds."""
