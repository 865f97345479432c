"""The symbols and terms that the lessons use."""

from workbench.model.names import LABELS

_SUBJECT_SYMBOLS = {
    "I": "a subject's own level, as a difference from the mean",
    "S": "a subject's own slope, as a difference from the mean",
    "V": "a subject's own variance: how far their readings scatter around their trajectory",
    "κ": "dropout strength: how soon subjects with high I, S and V stop attending",
}

_TERMS = {
    "Marker": "What is measured at each visit, such as eye pressure or blood pressure.",
    "The paper": "Gao and colleagues (2011), whose model and studies lessons 1 to 6 follow.",
    "Two-step fit": "First summarise each subject's readings, then put the summaries into a "
    "survival model as if they were exact.",
    "Joint model": "One model for the readings and the event together, so that the doubt about "
    "each subject's effects is carried through.",
    "Oracle": "A survival model that is given each subject's true effects. Only a simulation can.",
    "Hazard": "The rate of the event among those who have not had it yet.",
    "Hazard ratio": "One hazard divided by another. Doubling the SD multiplies the hazard by "
    "4 to the γ3.",
    "Censoring": "Follow-up that ends before the event is seen.",
    "Attenuation": "The shrinking of an effect towards zero when its cause is measured with noise.",
    "Reliability": "The share of an estimate's variance between subjects that is real.",
    "Landmark": "A time from which we predict, using only what was known until then.",
    "95% interval": "Equal-tailed: credible for a joint model, otherwise a confidence interval.",
    "Coverage": "How often, over repeated studies, the interval contains the truth.",
    "Identified": "Said of a parameter that the data can tell. If not, only the prior speaks.",
    "Monte Carlo error": "How much a simulated or sampled number would change with another seed.",
    "R-hat, ESS": "Whether the chains agree (at most 1.01), and how many independent draws they "
    "are worth (at least 400).",
    "DIC, WAIC, LOO": "Criteria that weigh a model's fit against its complexity.",
}


def glossary() -> dict[str, dict[str, str]]:
    return {"Symbols": _SUBJECT_SYMBOLS | dict(LABELS.values()), "Terms": _TERMS}
