"""Measures the auditor itself, on models whose answer is known."""
