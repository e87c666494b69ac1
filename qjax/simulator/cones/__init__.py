"""Narrow cones as one unrolled program, in four stages: network, order, batches, run."""
