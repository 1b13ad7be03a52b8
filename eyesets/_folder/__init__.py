"""A built folder on disk: its manifest, and how it is opened and replaced."""
