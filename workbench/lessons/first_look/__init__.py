"""Lesson 1: the two-step fit and the joint model on one simulated cohort."""

from workbench.lessons.first_look.lesson import FirstLook

__all__ = ["FirstLook"]
