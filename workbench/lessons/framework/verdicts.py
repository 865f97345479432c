"""An estimate against the truth, in the same words in every lesson."""

from workbench.lessons.framework.parts import number

_PHRASES = {
    "covers": "gives {}, and its interval covers the truth",
    "too low": "gives {} and misses: its whole interval is too low",
    "too high": "gives {} and misses: its whole interval is too high",
    "not identified": "cannot identify γ3 from these data",
    "not converged": "did not converge",
    "no fit": "cannot be made from these data",
    "no estimate": "has no reliable estimate",
    "pending": "is still being fitted",
}


def phrase(verdict: str, estimate: float) -> str:
    """What follows a method's name, for an `interval_verdict` or a reason that there is none."""
    return _PHRASES[verdict].format(number(estimate))
