"""A local page on which to mark, preview, review and correct. The pipelines do the work."""
