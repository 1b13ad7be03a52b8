"""From files to a plan: which release they are, and which of them gives what."""
