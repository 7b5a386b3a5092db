"""The plan of windows over an image, and who runs it."""
