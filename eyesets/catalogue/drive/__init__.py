"""DRIVE: retinal vessels from a screening programme. The public part is `builder.Drive`."""
