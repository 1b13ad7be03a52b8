"""Drishti-GS: optic discs and cups by four experts. The public part is `builder.Drishti`."""
