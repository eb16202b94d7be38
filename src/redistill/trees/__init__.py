"""Gradient-boosted trees, by LightGBM. They know nothing of noise, class names or files."""
