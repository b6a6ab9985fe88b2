"""Frames from files, folders and cameras."""
