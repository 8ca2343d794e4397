"""Loading, batching, running and saving models."""
