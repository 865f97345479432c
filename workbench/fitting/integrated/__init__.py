"""The `integrated` engine: integrate the subjects' effects out, and sample what is left."""

from workbench.fitting.integrated.likelihood import draw_effects, log_likelihood, supports, warm_up
from workbench.fitting.integrated.sampler import sample

__all__ = ["draw_effects", "log_likelihood", "sample", "supports", "warm_up"]
