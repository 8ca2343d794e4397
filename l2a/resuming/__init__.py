"""What lets a stopped job go on: its folder and lock, its checkpoints, and what they depend on."""
