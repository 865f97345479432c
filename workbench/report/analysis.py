"""Everything that a report says about one cohort."""

from dataclasses import dataclass

from workbench.analysis.every_method import MethodComparison
from workbench.data.cohort import Cohort
from workbench.fitting.result import Fit
from workbench.studies.model_checks import ModelChecks
from workbench.studies.my_cohort import DesignResults


@dataclass(frozen=True, eq=False)
class Analysis:
    """The results of `every_method`, `check_model` and, if it was run, `simulate_my_cohort`."""

    comparison: MethodComparison
    checks: ModelChecks
    design: DesignResults | None = None

    @property
    def fit(self) -> Fit:
        return self.comparison.fit

    @property
    def cohort(self) -> Cohort:
        return self.fit.cohort
