"""The hierarchical Gaussian model behind `hierarchical` and `ensemble`. docs/method.md gives it in equations."""
