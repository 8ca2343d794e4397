"""A score for each text."""
