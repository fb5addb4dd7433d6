"""Moving bytes between nodes and the host."""
