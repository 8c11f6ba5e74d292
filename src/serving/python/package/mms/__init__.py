"""The modules of MXNet Model Server, 0.x and 1.x, that handlers import."""

# The release whose contract these follow.
__version__ = "1.1.11"
