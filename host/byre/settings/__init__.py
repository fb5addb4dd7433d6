"""The settings: their sections, their file, and changing them by key."""
