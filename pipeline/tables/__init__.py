"""The published tables: their schema, queries, database and CSV."""
