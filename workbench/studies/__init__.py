"""Simulation studies: replicates, performance measures and the paper's tables."""
