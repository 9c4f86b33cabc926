"""Per-subject EEG classification studies with mixed random forests."""

__version__ = "0.1.0"
