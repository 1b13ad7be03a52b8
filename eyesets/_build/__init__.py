"""From members to cases to checked rows."""
