"""Reads recordings as they are kept. Each format has a file, and `dataset` picks it."""
