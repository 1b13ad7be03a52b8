"""HRF: retinal vessels at high resolution. The public part is `builder.Hrf`."""
