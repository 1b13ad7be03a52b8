"""What a dataset is, whatever its files look like: columns, counts and fingerprints."""
