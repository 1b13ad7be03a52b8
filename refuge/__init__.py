"""REFUGE: fundus photographs for glaucoma. The public part is `refuge.builder.Refuge`."""
