"""Fitting a model to a cohort, by either engine, and the result."""
