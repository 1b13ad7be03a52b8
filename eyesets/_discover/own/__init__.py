"""From a user's own folder, with or without a description, to a plan."""
