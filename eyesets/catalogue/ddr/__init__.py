"""DDR: grades of retinopathy. The public part is `builder.Ddr`."""
