"""Scoring nuclei and structures against a truth, and comparing runs."""
