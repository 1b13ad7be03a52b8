"""Builds from `dataset.toml`: its keys, its `cases(files)`, and the draft of a plain folder."""
