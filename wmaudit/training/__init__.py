"""Agents, their updates, and the one loop that trains them."""
