"""From cell files to each problem's results, and the tables of those."""
