"""Raw recordings, their manifest and their annotations."""
