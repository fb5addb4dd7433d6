"""From reed patterns to passages, presence and habits."""
