"""Images, annotations and stored results."""
