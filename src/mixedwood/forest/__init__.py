"""Growing, sharing and polling forests."""
