"""Named stretches of a text, learnt as a tag for each word."""
