"""Telling tissue from glass and artefacts, and one stain from another."""
