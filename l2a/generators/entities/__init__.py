"""Generators that read the tags of a row, and give each variant its own."""
