"""Many episodes on recorded pools: training a policy across tasks, and comparing selectors."""
