"""A static page on which to review a run's events."""
