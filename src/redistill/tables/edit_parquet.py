from redistill.tables.parquet import edited_column  # noqa: F401
