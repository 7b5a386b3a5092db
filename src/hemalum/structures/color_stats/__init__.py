"""The H&E paper's colorStats (II-B): structures from the statistics of neighbouring hues."""
