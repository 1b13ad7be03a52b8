"""Writes a build's dataset card, the montage on that card, and the printed summary."""
