"""One cohort's analysis as words, tables and figures, for the app's page and for export."""
