"""The foundations, which know nothing of detectors."""
