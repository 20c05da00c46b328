"""Times what users call."""
