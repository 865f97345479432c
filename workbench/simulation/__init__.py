"""A scenario and a seed give a cohort and, apart from it, the truth."""
