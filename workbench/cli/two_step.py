"""`workbench two-step`."""

import argparse

from workbench.cli.data_options import add_data_options, cohort_from, model_from
from workbench.cli.output import add_json_option, print_json, warn


def configure(parser: argparse.ArgumentParser) -> None:
    add_data_options(parser)
    add = parser.add_argument_group("method").add_argument
    add(
        "--estimator",
        default="residual",
        metavar="E",
        help="residual (the default), sample, cv, arv, vim, empirical-bayes or constrained-bayes",
    )
    add("--regression", default="weibull", choices=("weibull", "cox"), help="default: weibull")
    add("--min-visits", type=int, default=3, metavar="N", help="leave out the others; default: 3")
    add("--divisor", default="n-1", metavar="D", help="of the residual variance: n-1 or n-2")
    add("--landmark", type=float, metavar="T", help="readings until T, and follow-up from T")
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> int:
    from workbench.analysis.hazard_ratios import hazard_ratios
    from workbench.analysis.two_step import two_step

    result = two_step(
        cohort_from(arguments),
        model_from(arguments, "VII"),
        estimator=arguments.estimator,
        regression=arguments.regression,
        min_visits=arguments.min_visits,
        divisor=arguments.divisor,
        landmark=arguments.landmark,
    )
    ratios = hazard_ratios(result).dropna()
    if arguments.json:
        print_json(result.to_dict() | {"hazard_ratios": ratios.to_dict("index")})
        warn(f"Warning: {warning}" for warning in result.warnings)
    else:
        print(result)
        for per, (ratio, lower, upper) in ratios.iterrows():
            unit = "doubling" if per == "per_doubling" else "SD of the log"
            print(f"Hazard ratio per {unit} of the measure: {ratio:.2f} ({lower:.2f}, {upper:.2f})")
    return 0
