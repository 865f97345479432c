"""Lesson 10: a learner's own tables, from checking them to a report."""

from workbench.lessons.own_cohort.lesson import OwnCohort

__all__ = ["OwnCohort"]
