"""CHASE_DB1: retinal vessels of children. The public part is `builder.Chase`."""
