"""Numeric targets: held-out predictions, one posterior, one student, and then the figures."""
