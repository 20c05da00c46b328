"""Membership inference on any world model."""
