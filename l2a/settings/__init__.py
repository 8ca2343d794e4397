"""The sections of `Config` that belong to generators and training methods."""
