"""The only Panel code: one Viewer per lesson, shared by the apps and the notebooks."""
