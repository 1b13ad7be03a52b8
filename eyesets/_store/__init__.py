"""A built folder on disk: its manifest and shards, and how it is opened and replaced."""
