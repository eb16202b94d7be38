"""Accuracy, error finding and time against scikit-learn and cleanlab."""
