"""Fits to more rows than the search can hold: it runs on a sample, and then every row is used."""
