"""The SQL of the pipeline: one SELECT a file."""
