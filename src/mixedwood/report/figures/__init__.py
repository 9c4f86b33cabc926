"""The figures. `panels` and `labels` have what they share."""
