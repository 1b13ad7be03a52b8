"""GAMMA: paired fundus and OCT for glaucoma. The public part is `gamma.builder.Gamma`."""
