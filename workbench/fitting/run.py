"""`fit`: check the question, choose an engine, and sample."""

from importlib import import_module

from workbench.data.cohort import Cohort
from workbench.errors import InputError, require_seed
from workbench.fitting import integrated
from workbench.fitting.engine import Progress, no_progress
from workbench.fitting.result import Fit
from workbench.model.estimable import estimable_design
from workbench.model.priors import Priors, named_priors
from workbench.model.spec import Model, named_model, require_choice

ENGINES = ("integrated", "nuts")


def fit(
    cohort: Cohort,
    model: Model | str = "correlated",
    *,
    priors: Priors | str = "default",
    engine: str | None = None,
    seed: int = 0,
    progress: Progress = no_progress,
) -> Fit:
    """Fit a joint model of the marker and the event.

    Args:
        cohort: From `read_cohort`, a bundled example or `simulate`.
        model: A `Model`, or a name from `MODELS`. A name takes all the cohort's covariates into
            both sub-models.
        priors: `default`, `paper`, `paper-aft`, or a prior set.
        engine: `integrated` or `nuts`. By default `integrated`, wherever it applies.
        seed: The same data, model and seed give the same draws.
        progress: Called with the share done. Raise from it to cancel.
    """
    if isinstance(model, str):
        model = named_model(model, covariates=cohort.covariates)
    if isinstance(priors, str):
        priors = named_priors(priors)
    require_seed(seed)
    design = estimable_design(model, cohort)
    if engine is None:
        engine = "integrated" if integrated.supports(design) else "nuts"
    require_choice("engine", engine, ENGINES)
    if engine == "integrated" and not integrated.supports(design):
        raise InputError(
            "The integrated engine needs a straight-line trajectory whose random effects enter a "
            "Weibull or exponential hazard. Use the nuts engine for this model."
        )
    sample = import_module(f"workbench.fitting.{engine}").sample(design, priors, seed, progress)
    return Fit(design, priors, engine, seed, sample)
