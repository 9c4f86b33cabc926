"""From recordings to labelled segments and their features."""
