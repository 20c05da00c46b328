"""Games, the steps played in them, and which of those are withheld from training."""
