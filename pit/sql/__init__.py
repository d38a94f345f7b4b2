"""SQL over a view, by DuckDB."""
