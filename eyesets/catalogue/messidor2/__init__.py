"""Messidor-2: grades of retinopathy and oedema. The public part is `builder.Messidor2`."""
