"""Losses, and the one update that trains the teacher, the baseline and the student."""
