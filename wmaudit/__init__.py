"""Train world-model agents, and audit what they make up and give away."""
