"""EyePACS: grades of retinopathy. The public part is `builder.Eyepacs`."""
