"""Finds the files of each case, and turns the cases that a builder lists into a plan."""
