"""The built folder: shards, manifest and card, written whole and read back."""
