"""RITE: arteries and veins on the photographs of DRIVE. The public part is `builder.Rite`."""
