"""The built-in agents, one to a folder. `wmaudit.runs.registry` lists them."""
