"""Each file format of tables, with its reading beside its editing."""
