"""Masks, videos and tables, written so that they are whole at any moment."""
