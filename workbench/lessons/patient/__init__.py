"""Lesson 8: two patients' outlooks, visit by visit."""

from workbench.lessons.patient.lesson import Patient

__all__ = ["Patient"]
