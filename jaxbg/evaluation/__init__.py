"""Scoring masks against truth: measures, curves, labelled clips and generated scenes."""
