"""What a run leaves behind: scores, curves, samples and its folder."""
