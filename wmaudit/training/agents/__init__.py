"""The agents: how each acts, and the phases that it trains in."""
