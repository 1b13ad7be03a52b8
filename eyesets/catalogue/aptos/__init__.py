"""APTOS 2019: grades of retinopathy. The public part is `builder.Aptos`."""
