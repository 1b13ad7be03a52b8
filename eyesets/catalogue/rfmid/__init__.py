"""RFMiD: 45 findings. The public part is `builder.Rfmid`."""
