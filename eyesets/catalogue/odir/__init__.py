"""ODIR-5K: eight labels for each eye. The public part is `builder.Odir`."""
