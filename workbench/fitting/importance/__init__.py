"""Importance sampling of each subject's effects, for any model and whichever engine fitted it."""

from workbench.fitting.importance.integrals import SubjectIntegrals, integrate_subjects

__all__ = ["SubjectIntegrals", "integrate_subjects"]
