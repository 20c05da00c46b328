"""DreamerV3, as Hafner et al. released it in 2023."""
