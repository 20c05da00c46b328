"""IRIS (Micheli et al., 2023): a transformer over the discrete tokens of frames."""
