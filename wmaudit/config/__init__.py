"""Frozen settings. Nothing here imports JAX, so a command can check its flags at once."""
