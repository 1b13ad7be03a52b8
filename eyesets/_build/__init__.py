"""Reads the cases of a plan, checks them, and writes their rows as a built folder."""
