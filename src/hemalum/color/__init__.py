"""H&E colour: its space, its classes and its normalisation; and stains as optical density."""
