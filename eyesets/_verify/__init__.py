"""Rereads a built folder in full."""
