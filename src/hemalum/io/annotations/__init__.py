"""Reading outlines and points as QuPath, ASAP, ImageScope, HALO and ImageJ save them."""
