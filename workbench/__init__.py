"""A teaching workbench for joint models of a biomarker's variability and survival.

import workbench as wb

cohort = wb.simulate("paper-b", seed=1).cohort
print(wb.fit(cohort, "VII"))
"""

import lazy_loader

# The public names are listed in __init__.pyi and load on first use, so that `import workbench`
# and `workbench --help` are instant.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
