"""Reading, splitting and writing rows. Nothing here imports torch."""
