"""Scores of how suspect an imagined step is. A higher one is more suspect."""
