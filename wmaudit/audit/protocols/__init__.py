"""Which windows are members, which are not, and what the bank holds."""
