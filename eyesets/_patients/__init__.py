"""Keeps each patient of a user's own data in one split, and the patients' details out of the build.

It works on a finished plan, and does not depend on how the cases were listed. `protect.py` is the
way in.
"""
