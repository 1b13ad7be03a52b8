"""Scores predictions against a built split."""
