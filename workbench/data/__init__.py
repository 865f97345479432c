"""Cohorts: the container, its checks, readers and the bundled examples."""
