"""One module for each way in which rows are stored."""
