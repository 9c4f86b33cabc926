"""Splitters, cross-validation, and statistics across subjects."""
