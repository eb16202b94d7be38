"""Ten sets of texts with real errors, from their raw files."""
