"""What the agents share whose latent is a deterministic h and a categorical z."""
