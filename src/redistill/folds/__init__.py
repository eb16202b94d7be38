"""The rows that a search works on, and the folds that keep copies and groups together."""
