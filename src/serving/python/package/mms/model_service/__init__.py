"""The base classes of 0.x services."""
