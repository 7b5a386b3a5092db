"""Reading fields and slides of every format as 8-bit RGB at any scale."""
