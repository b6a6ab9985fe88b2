"""State files and settings files, in every format that was ever released."""
