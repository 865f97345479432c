"""Sentences that are computed from the results. They hold the user's names: show them as text."""

from importlib.metadata import version

from workbench.analysis.every_method import JOINT, MethodComparison
from workbench.data.cohort import Cohort
from workbench.data.faults import counted
from workbench.fitting.engine import CHAINS
from workbench.model.spec import Model
from workbench.report.analysis import Analysis
from workbench.report.tables import ratio_text, signed
from workbench.studies.model_checks import ModelChecks
from workbench.studies.my_cohort import DesignResults

LOOKING_AHEAD = (
    "A method looks into the future if it treats a summary of all of a subject's readings as known "
    "at time zero. Those who have the event early then have few readings, which alone can make or "
    "hide an effect."
)
DESIGN_CAVEAT = (
    "The cohorts come from the fitted joint model, which favours that model. The other methods are "
    "judged against the same γ3, although each measures variability in its own way. Shares have "
    "95% Monte Carlo intervals, and biases one Monte Carlo standard error."
)
CHECK_CAVEAT = "Even a model that is right can fail a check, up to about one time in twenty."

_ASSOCIATIONS = {
    "intercept": "own intercept",
    "slope": "own slope",
    "log_variance": "log residual variance",
    "current_value": "current true value",
    "current_slope": "current slope",
    "area": "area under the trajectory",
}
_CORRELATIONS = {
    "none": "All random effects were independent.",
    "trajectory": "The trajectory's random effects were correlated, but not with the variance.",
    "all": "All random effects, the log variance included, were correlated.",
}
_PRIORS = {
    "default": "weakly informative priors scaled to the data",
    "paper": "the priors of Gao et al. (2011)",
    "paper-aft": "the priors of Gao et al. (2011) on the acceleration scale",
}
_SAMPLERS = {
    "integrated": "Markov chain Monte Carlo with the random effects integrated out",
    "nuts": "the No-U-Turn sampler",
}


def cohort_size(cohort: Cohort) -> str:
    return (
        f"{counted(len(cohort), 'subject')}, {counted(len(cohort.visits), 'reading')} of "
        f"{cohort.marker_name} and {counted(cohort.events, 'event')}"
    )


def headline(comparison: MethodComparison) -> str:
    table = comparison.table().set_index("method")
    joint, others = table.loc[JOINT], table.drop(index=JOINT).dropna(subset="per_doubling")
    if joint["doubt"]:
        return f"The joint model gives no hazard ratio. {joint['doubt']}"
    finding = "these data do not show that variability predicts the event"
    if not joint["per_doubling_lower"] <= 1 <= joint["per_doubling_upper"]:
        finding = (
            f"unsteady subjects are at {'higher' if joint['per_doubling'] > 1 else 'lower'} risk"
        )
    text = (
        f"In the joint model, doubling a subject's SD multiplies the hazard by "
        f"{ratio_text(joint, 'per_doubling')}: {finding}."
    )
    if len(others) > 1:
        ratios = others["per_doubling"]
        text += f" The other methods give from {ratios.min():.2f} to {ratios.max():.2f}."
    return text


def doubts(analysis: Analysis) -> list[str]:
    """What must be seen with the headline."""
    failed = [verdict.check for verdict in analysis.checks.verdicts if not verdict.agrees]
    pointer = [f"The model checks ask for a closer look: {'; '.join(failed)}."]
    return [*analysis.fit.warnings, *(pointer if failed else [])]


def verdicts(checks: ModelChecks) -> list[str]:
    return [
        f"{'✓' if agrees else '✗'} {check}. {finding}" for check, agrees, finding in checks.verdicts
    ]


def unanswered(comparison: MethodComparison) -> list[str]:
    table = comparison.table().query("doubt != ''")
    return [f"{row.method} gives no answer. {row.doubt}" for row in table.itertuples()]


def design_sentence(results: DesignResults) -> str:
    joint = results.table().set_index("method").loc[JOINT]
    cohorts = f"{counted(results.replicates, 'pair')} of simulated cohorts"
    if joint[["power", "false_positives"]].isna().any():
        return f"In {cohorts}, the joint model gave too few answers to be judged."
    text = (
        f"In {cohorts}, the joint model found a true γ3 of {signed(results.gamma3, 'g')} (a hazard "
        f"ratio of {4**results.gamma3:#.3g} per doubling) in {joint['power']:.0%}, and reported an "
        f"effect that was not there in {joint['false_positives']:.0%}."
    )
    return text + (
        f" It gave no answer in {counted(joint['failed'], 'fit')}." * bool(joint["failed"])
    )


def methods_paragraph(analysis: Analysis) -> str:
    """What was done, to be adapted for a paper."""
    fit, cohort, model = analysis.fit, analysis.cohort, analysis.fit.model
    summary = fit.summary()
    sentences = [
        f"We analysed {cohort_size(cohort)}.",
        "In a Bayesian joint model (after Gao et al. 2011), the readings followed a linear mixed "
        f"model with fixed effects of {_terms(fit.design.marker_encoder.names)}, a random intercept"
        f"{_random_terms(model, fit.design.random_encoder.names)}, and a residual variance for "
        "each subject, log-normal between subjects.",
        _CORRELATIONS[model.correlation],
        f"The hazard had {'an' if model.baseline == 'exponential' else 'a'} "
        f"{str(model.baseline).replace('weibull', 'Weibull')} baseline and depended on the "
        f"subject's {_joined([_ASSOCIATIONS[name] for name in model.associations])}, adjusted for "
        f"{_terms(fit.design.hazard_encoder.names)}.",
        f"With {_PRIORS.get(fit.priors.name, 'custom priors')}, we drew {CHAINS} chains by "
        f"{_SAMPLERS[fit.engine]} (largest R-hat {summary['rhat'].max():.3f}, smallest bulk "
        f"effective sample size {summary['ess'].min():,.0f}"
        f"{'' if fit.converged else '; the chains had NOT converged'}).",
        "For comparison, each summary of a subject's variability entered a Cox model on the log "
        "scale, with the subject's intercept and slope and the same covariates. The landmark "
        f"analysis used the readings up to time {analysis.comparison.plan.landmark:.4g}, among "
        "those still at risk then. Regression calibration used posterior means from the marker "
        "model alone.",
        "Hazard ratios are per doubling of the measure, and per SD of its logarithm, with 95% "
        "credible (joint model) or Wald intervals.",
    ]
    if (design := analysis.design) is not None:
        sentences.append(
            f"We simulated {counted(design.replicates, 'cohort')} each at a log hazard ratio of 0 "
            f"and of {design.gamma3:g} per unit of log variance, keeping the covariates, visit "
            "pattern, censoring, expected number of events and the other posterior means."
        )
    software = f"joint-model-workbench {version('joint-model-workbench')}"
    return " ".join([*sentences, f"We used {software}, with seed {fit.seed}."])


def _random_terms(model: Model, names: tuple[str, ...]) -> str:
    if names[1:] == ("time",):
        return " and slope"
    return f" and random effects of {model.random_formula}" if names[1:] else ""


def _terms(names: tuple[str, ...]) -> str:
    return _joined(list(names[1:])) or "no covariates"


def _joined(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
