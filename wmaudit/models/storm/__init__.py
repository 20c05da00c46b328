"""STORM (Zhang et al., 2023): a transformer over the categorical latents of frames."""
