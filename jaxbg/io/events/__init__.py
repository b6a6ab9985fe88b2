"""From masks to objects, tracks, events and their clips."""
