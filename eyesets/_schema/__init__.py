"""Describes a dataset apart from its files: its columns, counts and fingerprints."""
