"""`eyesets describe`, which drafts the description of a user's folder."""
