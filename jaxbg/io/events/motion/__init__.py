"""From boxes to the sightings of objects that move."""
