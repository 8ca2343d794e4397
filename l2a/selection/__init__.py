"""Selectors decide which candidates train the student. See `protocol.py` for what one must do."""
