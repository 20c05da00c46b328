"""An audit's pages, figures and summary."""
