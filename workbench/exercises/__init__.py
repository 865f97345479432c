"""Questions, answers computed from a seed, and feedback."""
