"""What the methods share. Each module of the package above is one method."""
