"""Guesses the description of a folder. Each guess is sure, or else is marked as a doubt."""
