"""Litter size and replacement decisions."""
