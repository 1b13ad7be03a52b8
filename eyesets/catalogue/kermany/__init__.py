"""Kermany: B-scans in four classes. The public part is `builder.Kermany`."""
