"""A view as tables: for SQL, by DuckDB, and for export as Parquet."""
