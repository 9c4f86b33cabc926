"""Rosa's feature selection, and its rivals."""
