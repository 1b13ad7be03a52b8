"""STARE: retinal vessels by two observers. The public part is `builder.Stare`."""
