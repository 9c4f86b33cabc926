"""Tables with one row a segment."""
