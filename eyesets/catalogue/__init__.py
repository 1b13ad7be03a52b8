"""The public datasets that have no top-level package, each in its own folder."""
