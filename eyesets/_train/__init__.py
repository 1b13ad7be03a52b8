"""From shards to batches: resized builds, folds and collation."""
