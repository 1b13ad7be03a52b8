"""The parts of `benchmark.py`, and the jobs that it runs."""
