"""H&E structures: the two methods, and the joining and measuring of what they find."""
