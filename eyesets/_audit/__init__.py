"""Measures the copies, leaks and shortcuts in a built folder."""
