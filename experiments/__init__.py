"""The commands as `python -m experiments.NAME`."""
