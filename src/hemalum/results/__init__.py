"""Stored results: their figures, corrections and exports."""
