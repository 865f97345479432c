"""Lesson 5: the paper's analysis of the glaucoma trial, on a simulated copy."""

from workbench.lessons.glaucoma.lesson import Glaucoma

__all__ = ["Glaucoma"]
