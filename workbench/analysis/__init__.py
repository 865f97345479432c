"""What is computed from cohorts and fits: estimators, comparisons and predictions."""
