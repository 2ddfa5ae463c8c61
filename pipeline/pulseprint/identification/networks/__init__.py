"""The paper's two networks and their training."""
