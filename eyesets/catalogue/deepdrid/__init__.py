"""DeepDRiD: grades of retinopathy and image quality. The public part is `builder.Deepdrid`."""
