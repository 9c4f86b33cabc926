"""What a job reads and does. A study starts thousands, so these modules import little."""
