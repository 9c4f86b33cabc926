"""Segments, cohorts and splits in memory."""
