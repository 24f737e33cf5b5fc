"""Indexes, installs and the cache."""
