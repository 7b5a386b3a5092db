"""Measure stained tissue: H&E structures and IHC nuclei. For research, not diagnosis."""
