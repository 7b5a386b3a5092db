"""Nuclei from the colours of a few marks: the steps of the IHC paper."""
