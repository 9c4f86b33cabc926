"""The results folder: which cells are there, what is outdated, and who may write to it."""
