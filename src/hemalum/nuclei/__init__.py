"""Finding, separating and measuring nuclei in IHC images."""
