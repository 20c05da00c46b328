"""Someone's own model: finding it, and checking what it returns."""
