"""`eyesets describe`, which drafts a dataset.toml for a user's folder."""
