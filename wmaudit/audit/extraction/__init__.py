"""Whether training frames can be drawn out of a model."""
