"""Helpers for services that use MXNet's arrays."""
