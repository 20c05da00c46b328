"""The ways in which recordings can be read and divided."""

GROUPINGS = ("folder", "none")
ACTION_ORDERS = ("auto", "follow", "lead")
