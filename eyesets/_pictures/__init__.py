"""Reads, checks, encodes and draws on photographs and masks."""
