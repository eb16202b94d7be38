"""Thin scikit-learn estimators over the search and the solvers."""
