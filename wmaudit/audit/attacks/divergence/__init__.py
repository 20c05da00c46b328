"""The divergence attack's search for the nearest recorded sequence."""
