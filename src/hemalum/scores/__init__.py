"""From counted nuclei to the figures that a pathologist reports."""
