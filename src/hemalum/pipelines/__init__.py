"""One pipeline per job: the only layer that knows both files and algorithms."""
