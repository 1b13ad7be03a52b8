"""Reads spreadsheets as people save them, and finds each case's values by its id."""
