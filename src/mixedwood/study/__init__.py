"""A config joined with its data: its cells, their jobs, costs and status."""
