"""Scripts that start runs on a GPU host or a cluster."""
