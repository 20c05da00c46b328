"""Layers and distributions that several models share."""
