"""The detector, and the ways to run one over frames."""
