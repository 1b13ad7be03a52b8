"""What a dataset folder declares about itself; all shared code is driven by it."""
