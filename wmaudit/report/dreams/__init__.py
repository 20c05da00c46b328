"""A dream's page, figures, video and summary."""
