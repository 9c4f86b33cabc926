"""The Python interface: scikit-learn classes, `jackknife`, and model files."""
