"""From cell files to tables, figures, verdicts and the page."""
