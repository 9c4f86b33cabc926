"""Steps that several methods share: logs, clipping, shrinkage, tangent space, and the usual classifiers."""
