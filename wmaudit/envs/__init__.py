"""Atari games and Gymnasium environments, played alone or several at once."""
