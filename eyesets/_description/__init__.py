"""Plans the build of a user's own folder. Its dataset.toml, if any, is called the description."""
