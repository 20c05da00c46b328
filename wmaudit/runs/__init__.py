"""The run folder: settings, checkpoints, metrics and stored play."""
