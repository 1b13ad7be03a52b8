"""Further datasets, one folder each. They claim no top-level import name."""
