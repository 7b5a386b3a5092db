"""One small network, and the two things that it learns: nuclei and tissue classes."""
