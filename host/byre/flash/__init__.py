"""Putting firmware, settings and a key on a board."""
