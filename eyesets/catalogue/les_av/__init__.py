"""LES-AV: arteries, veins and glaucoma. The public part is `builder.LesAv`."""
