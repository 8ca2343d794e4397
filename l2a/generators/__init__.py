"""Generators make new texts from rows. See `protocol.py` for what one must do."""
