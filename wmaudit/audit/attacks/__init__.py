"""The attacks, and the scoring of a sample with them."""
