"""The `nuts` engine: any model, written in PyMC and sampled by nutpie."""

from workbench.fitting.nuts.model import build_model
from workbench.fitting.nuts.sampler import sample

__all__ = ["build_model", "sample"]
