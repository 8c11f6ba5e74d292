"""A handler's own measurements."""
