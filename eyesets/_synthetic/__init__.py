"""Drawn pictures and archives, for the samples and the benchmark."""
