"""PALM: fundus photographs for pathologic myopia. The public part is `palm.builder.Palm`."""
