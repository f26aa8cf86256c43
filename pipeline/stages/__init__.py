"""The steps from raw files to checked fits, and the record of which are stale."""
