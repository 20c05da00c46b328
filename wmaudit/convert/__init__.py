"""Reads log folders of the DreamerV3 that its authors released in 2023."""
