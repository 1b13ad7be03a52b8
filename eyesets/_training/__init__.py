"""The public functions that are not commands."""
