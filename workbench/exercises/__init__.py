"""Questions, answers computed from a seed, and feedback."""

COURSE_VARIABLE = "WORKBENCH_COURSE"
"""The environment variable that names a lecturer's file of exercises and presets."""
