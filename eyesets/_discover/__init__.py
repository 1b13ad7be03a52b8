"""From files to cases: those of a known release, a builder's own list, or a user's folder."""
