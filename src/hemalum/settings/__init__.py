"""What a user can set. Each field is an option, a Python keyword and a key of a settings file."""
