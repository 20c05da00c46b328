"""Reads episodes: `.npz` files in the layouts that people save, or a Minari dataset."""
