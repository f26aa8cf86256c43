"""From checked fits to a release."""
