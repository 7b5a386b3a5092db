"""Structures from the distances between nuclei: inNucDist (H&E paper, II-C)."""
