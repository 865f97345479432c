"""How parameters are shown: a Greek symbol and a plain meaning for each name."""

from typing import NamedTuple

GAMMA_3 = "association[log_variance]"


class Label(NamedTuple):
    symbol: str
    meaning: str


LABELS = {
    "marker[Intercept]": Label("β0", "mean marker at time zero"),
    "marker[time]": Label("β1", "mean change of the marker per unit of time"),
    "intercept_variance": Label("σ_I²", "variance of the subjects' own levels"),
    "slope_variance": Label("σ_S²", "variance of the subjects' own slopes"),
    "log_variance_mean": Label("μ_V", "mean of the subjects' log variances"),
    "log_variance_variance": Label("σ_V²", "how much subjects differ in log variance"),
    "residual_variance": Label("σ²", "variance of a reading around the trajectory"),
    "weibull_shape": Label("ρ", "Weibull shape: above 1, the hazard rises with time"),
    "baseline_roughness": Label("τ", "how much the log baseline hazard bends"),
    "hazard[Intercept]": Label("α0", "log hazard when everything else is zero"),
    "association[intercept]": Label("γ1", "log hazard ratio per unit of own level"),
    "association[slope]": Label("γ2", "log hazard ratio per unit of own slope"),
    GAMMA_3: Label("γ3", "log hazard ratio per unit of log variance"),
    "association[current_value]": Label("γ_m", "log hazard ratio per unit of the true marker"),
    "association[current_slope]": Label("γ_m′", "log hazard ratio per unit of its current slope"),
    "association[area]": Label("γ_A", "log hazard ratio per unit of area under the trajectory"),
}


def label(name: str) -> Label:
    """The symbol and meaning of a parameter, such as `association[log_variance]`."""
    if name in LABELS:
        return LABELS[name]
    kind, _, term = name.removesuffix("]").partition("[")
    match kind:
        case "marker":
            return Label(f"β[{term}]", f"change of the marker per unit of {term}")
        case "hazard":
            return Label(f"α[{term}]", f"log hazard ratio per unit of {term}")
        case "correlation":
            pair = term.replace(",", " and ").replace("_", " ")
            return Label(f"r[{term}]", f"correlation of {pair}")
        case "baseline":
            return Label(f"λ[{term}]", "spline coefficient of the log baseline hazard")
    effect = name.removesuffix("_variance")
    return Label(f"σ²[{effect}]", f"variance of the random effect {effect}")
